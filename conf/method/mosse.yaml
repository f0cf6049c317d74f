mosse:
  _target_: skappear.eval.methods.OpenCVTracker
  name: legacy.TrackerMOSSE
