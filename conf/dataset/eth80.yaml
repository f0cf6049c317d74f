# A null path is $SKAPPEAR_DATA/faces/eth80.npz.
_target_: skappear.eval.tasks.category_splits
data:
  _target_: skappear.datasets.load_eth80
  path: null
