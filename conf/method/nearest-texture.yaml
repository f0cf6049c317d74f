# Nearest neighbour on the recogniser's own features.
nearest-texture:
  _target_: sklearn.pipeline.make_pipeline
  _args_:
    - _target_: skappear.AppearanceFeatures
    - _target_: skappear.eval.methods.NearestPerson
