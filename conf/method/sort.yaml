sort:
  _target_: skappear.eval.methods.DetectionLinker
  name: SORTTracker
