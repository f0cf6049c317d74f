lk-two-frame:
  _target_: skappear.ManifoldTracker
  configuration: lk-two-frame
