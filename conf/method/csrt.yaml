csrt:
  _target_: skappear.eval.methods.OpenCVTracker
  name: TrackerCSRT
