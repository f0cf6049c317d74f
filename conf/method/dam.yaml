dam:
  _target_: skappear.ManifoldTracker
  configuration: dam
