from ._dam import DAMExperiment as DAMExperiment
from ._experiment import Claim as Claim
from ._experiment import Experiment as Experiment
from ._experiment import Section as Section
from ._lk import LKExperiment as LKExperiment
