# Any folder with a folder for each person. A null path is $SKAPPEAR_DATA/honda.
_target_: skappear.eval.tasks.first_sequence_splits
data:
  _target_: skappear.datasets.load_people
  path: null
  cropped: null
