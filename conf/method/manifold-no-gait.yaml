no-gait:
  _target_: skappear.ManifoldTracker
  appearance: {_target_: skappear.tracking.ContrastAppearance, gait: false}
