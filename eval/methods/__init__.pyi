from ._trackers import DetectionLinker as DetectionLinker
from ._trackers import OpenCVTracker as OpenCVTracker
from ._trackers import ResultFiles as ResultFiles
