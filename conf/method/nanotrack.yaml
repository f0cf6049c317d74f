nanotrack:
  _target_: skappear.eval.methods.OpenCVTracker
  name: TrackerNano
  source: https://github.com/HonglinChu/SiamTrackers
  weights:
    backbone: ${oc.env:SKAPPEAR_MODELS,.}/nanotrack_backbone_sim.onnx
    neckhead: ${oc.env:SKAPPEAR_MODELS,.}/nanotrack_head_sim.onnx
