recognizer-no-prior:
  _target_: skappear.eval.methods.manifold_recognizer
  prior: null
