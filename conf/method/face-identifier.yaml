# Where the data set sets people aside for a prior or a calibration, the harness fits it on them.
face-identifier:
  _target_: skappear.FaceIdentifier
