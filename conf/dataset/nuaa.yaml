# A null path is $SKAPPEAR_DATA/faces/nuaa.npz.
_target_: skappear.eval.tasks.first_sequence_splits
data:
  _target_: skappear.datasets.load_nuaa
  path: null
