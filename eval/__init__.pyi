from ._report import print_tables as print_tables
from ._report import write_report as write_report
from ._results import Failure as Failure
from ._results import Results as Results
from ._runner import evaluate as evaluate
from ._runner import isolated as isolated
from ._task import Run as Run
from ._task import Task as Task
