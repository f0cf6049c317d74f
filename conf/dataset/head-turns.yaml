# For task=end-to-end: Pointing'04, enrolled from one frontal frame, with a prior of the five strangers.
# dataset.data=null keeps the shipped prior, which has seen everyone.
_target_: skappear.eval.tasks.head_turns
clips:
  _target_: skappear.datasets.load_otb
  path: ${oc.env:SKAPPEAR_DATA}/faces/pointing04-clips
  target: face
data:
  _target_: skappear.datasets.load_pointing04
  path: null
