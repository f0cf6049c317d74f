from ._faces import FaceDetector as FaceDetector
