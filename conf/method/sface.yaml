sface:
  _target_: skappear.eval.methods.SFaceEveryFrame
