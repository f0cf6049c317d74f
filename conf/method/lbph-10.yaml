lbph-10:
  _target_: skappear.eval.workloads.recognitions
  model: {_target_: skappear.eval.methods.LBPH}
  n_people: 10
  n_frames: 93
