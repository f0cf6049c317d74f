lk:
  _target_: skappear.ManifoldTracker
  configuration: lk
