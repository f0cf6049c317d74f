# ByteTrack on YOLOX-nano as published, run by cv2.dnn on every frame inside the timed call.
yolox-bytetrack-opencv:
  _target_: skappear.eval.methods.DetectionLinker
  name: ByteTrackTracker
  detector: {_target_: skappear.detection.ObjectDetector, threshold: 0.1, square: true, runtime: opencv}
