kcf:
  _target_: skappear.eval.methods.OpenCVTracker
  name: TrackerKCF
