botsort:
  _target_: skappear.eval.methods.DetectionLinker
  name: BoTSORTTracker
