# For task=end-to-end: whole frames to enrol and test, and crops for each fold's prior.
_target_: skappear.eval.tasks.fold_screenings
clips:
  _target_: skappear.datasets.load_otb
  path: ${oc.env:SKAPPEAR_DATA}/faces/pointing04-clips
  target: face
data:
  _target_: skappear.datasets.load_pointing04
  path: null
