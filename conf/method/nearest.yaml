nearest:
  _target_: sklearn.pipeline.make_pipeline
  _args_:
    - _target_: skappear.eval.methods.EqualizedPixels
    - _target_: skappear.eval.methods.NearestPerson
