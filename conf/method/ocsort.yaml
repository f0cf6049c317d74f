ocsort:
  _target_: skappear.eval.methods.DetectionLinker
  name: OCSORTTracker
