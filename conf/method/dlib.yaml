# The embeddings are stored with the crops, so the timings leave the network out.
dlib:
  _target_: sklearn.pipeline.make_pipeline
  _args_:
    - _target_: skappear.eval.methods.StoredEmbedding
      files:
        - ${oc.env:SKAPPEAR_DATA}/faces/pointing04.npz
        - ${oc.env:SKAPPEAR_DATA}/faces/nuaa.npz
    - _target_: skappear.eval.methods.NearestPerson
