multi-target:
  _target_: skappear.MultiTargetTracker
