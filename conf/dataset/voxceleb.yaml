# For task=end-to-end. A null path is $SKAPPEAR_DATA/faces/voxceleb.
_target_: skappear.eval.tasks.another_day
people:
  _target_: skappear.datasets.load_voxceleb
  path: null
