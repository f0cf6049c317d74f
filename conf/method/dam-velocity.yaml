dam-velocity:
  _target_: skappear.ManifoldTracker
  configuration: dam-velocity
