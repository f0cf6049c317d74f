dam-kalman:
  _target_: skappear.ManifoldTracker
  configuration: dam-kalman
