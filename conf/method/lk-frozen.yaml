lk-frozen:
  _target_: skappear.ManifoldTracker
  configuration: lk-frozen
