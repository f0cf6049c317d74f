enrolled-10:
  _target_: skappear.eval.workloads.recognitions
  model: {_target_: skappear.eval.methods.manifold_recognizer, prior: face}
  n_people: 10
  n_frames: 93
enrolled-1000:
  _target_: skappear.eval.workloads.recognitions
  model: {_target_: skappear.eval.methods.manifold_recognizer, prior: face}
  n_people: 1000
  n_frames: 20
