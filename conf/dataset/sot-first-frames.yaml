# For task=end-to-end. A null path is $SKAPPEAR_DATA/sot.
_target_: skappear.eval.tasks.first_frames
clips:
  _target_: skappear.datasets.load_otb
  path: null
people: [David, FaceOcc1, FaceOcc2, Girl, Jumping, Man]
n_frames: 130
