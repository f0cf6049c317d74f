# For task=end-to-end. A null path is $SKAPPEAR_DATA/sot.
_target_: skappear.eval.tasks.first_thirds
clips:
  _target_: skappear.datasets.load_otb
  path: null
people: [David, Girl, FaceOcc2]
strangers: [FaceOcc1, Jumping, Man]
