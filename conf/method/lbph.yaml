lbph:
  _target_: skappear.eval.methods.LBPH
