vittrack:
  _target_: skappear.eval.methods.OpenCVTracker
  name: TrackerVit
  source: https://github.com/opencv/opencv_zoo
  weights:
    net: ${oc.env:SKAPPEAR_MODELS,.}/object_tracking_vittrack_2023sep.onnx
