manifold:
  _target_: skappear.ManifoldTracker
