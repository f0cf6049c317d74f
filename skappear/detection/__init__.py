from ._blobs import MotionDetector as MotionDetector
from ._faces import CROP_RULE as CROP_RULE
from ._faces import CROP_SIZE as CROP_SIZE
from ._faces import Face as Face
from ._faces import FaceDetector as FaceDetector
from ._foreground import BackgroundModel as BackgroundModel
from ._foreground import foreground_mask as foreground_mask
