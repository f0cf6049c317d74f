no-network:
  _target_: skappear.ManifoldTracker
  verifier: null
