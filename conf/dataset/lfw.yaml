# For task=photos. A null path is $SKAPPEAR_DATA/faces/lfw.
_target_: skappear.eval.tasks.photo_albums
people:
  _target_: skappear.datasets.load_lfw
  path: null
