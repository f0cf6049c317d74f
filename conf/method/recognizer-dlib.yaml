# Ours on dlib's embeddings alone, and with them as extra features, beside dlib itself.
defaults: [dlib, _self_]

recognizer-on-dlib:
  _target_: skappear.eval.methods.manifold_recognizer
  recipe: null
  embedding: ${method.dlib._args_[0]}
recognizer-with-dlib:
  _target_: skappear.eval.methods.manifold_recognizer
  embedding: ${method.dlib._args_[0]}
  prior: face
