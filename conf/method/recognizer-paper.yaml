# The paper's own features and rule.
recognizer-paper:
  _target_: skappear.eval.methods.manifold_recognizer
  prior: face
  recipe: pixels-1
  scoring: distance
