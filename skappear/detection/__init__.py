from ._faces import CROP_RULE as CROP_RULE
from ._faces import CROP_SIZE as CROP_SIZE
from ._faces import Face as Face
from ._faces import FaceDetector as FaceDetector
