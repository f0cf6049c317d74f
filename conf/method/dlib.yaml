# The embeddings are stored with the crops, so the timings of these methods leave the network out.
dlib:
  _target_: sklearn.pipeline.make_pipeline
  _args_:
    - &embedding
      _target_: skappear.eval.methods.StoredEmbedding
      files:
        - ${oc.env:SKAPPEAR_DATA}/faces/pointing04.npz
        - ${oc.env:SKAPPEAR_DATA}/faces/nuaa.npz
    - _target_: skappear.eval.methods.NearestPerson
recognizer-on-dlib:
  _target_: skappear.eval.methods.manifold_recognizer
  recipe: null
  embedding: *embedding
recognizer-with-dlib:
  _target_: skappear.eval.methods.manifold_recognizer
  embedding: *embedding
  prior: face
