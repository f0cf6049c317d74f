# For task=end-to-end. A null path is $SKAPPEAR_DATA/faces/voxceleb.
_target_: skappear.eval.tasks.swapped_faces
people:
  _target_: skappear.datasets.load_voxceleb
  path: null
