# The published folder or an .npz. A null path is $SKAPPEAR_DATA/faces/pointing04.npz.
_target_: skappear.eval.tasks.cross_person_splits
data:
  _target_: skappear.datasets.load_pointing04
  path: null
frontal: true
