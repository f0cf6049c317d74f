# BoT-SORT on YOLOX-nano as published, run by ONNX Runtime on every frame inside the timed call.
yolox-botsort-ort:
  _target_: skappear.eval.methods.DetectionLinker
  name: BoTSORTTracker
  detector: {_target_: skappear.detection.ObjectDetector, threshold: 0.1, square: true, runtime: onnxruntime}
