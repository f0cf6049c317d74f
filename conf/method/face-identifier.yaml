# Where the data set sets people aside for a prior, the harness fits "face" on them.
face-identifier:
  _target_: skappear.FaceIdentifier
  prior: face
