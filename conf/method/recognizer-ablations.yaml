# The recogniser with one thing changed at a time.
defaults: [recognizer-no-prior, _self_]

recognizer-batch:
  _target_: skappear.eval.methods.manifold_recognizer
  prior: face
  learning: batch
recognizer-own-frames:
  _target_: skappear.eval.methods.manifold_recognizer
  prior: face
  strategy: own-frames
recognizer-nearest-pose:
  _target_: skappear.eval.methods.manifold_recognizer
  prior: face
  strategy: nearest
recognizer-no-transitions:
  _target_: skappear.eval.methods.manifold_recognizer
  prior: face
  transitions: false
recognizer-no-occlusion-weights:
  _target_: skappear.eval.methods.manifold_recognizer
  prior: face
  occlusion_weights: false
recognizer-lk-distance:
  _target_: skappear.eval.methods.manifold_recognizer
  prior: face
  scoring: distance
recognizer-lk-pixels:
  _target_: skappear.eval.methods.manifold_recognizer
  prior: face
  recipe: pixels-1
