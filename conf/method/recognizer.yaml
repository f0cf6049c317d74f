# Where the data set sets people aside for a prior, the harness fits "face" on them.
recognizer:
  _target_: skappear.eval.methods.manifold_recognizer
  prior: face
