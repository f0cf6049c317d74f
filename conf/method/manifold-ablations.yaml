# The default tracker with one part switched off at a time.
no-manifold:
  _target_: skappear.ManifoldTracker
  appearance: {_target_: skappear.tracking.ContrastAppearance, manifold: false}
no-face-prior:
  _target_: skappear.ManifoldTracker
  appearance: {_target_: skappear.tracking.ContrastAppearance, face_prior: false}
no-gait:
  _target_: skappear.ManifoldTracker
  appearance: {_target_: skappear.tracking.ContrastAppearance, gait: false}
no-foreground:
  _target_: skappear.ManifoldTracker
  search: {_target_: skappear.tracking.DenseSearch, foreground: false}
constant-velocity:
  _target_: skappear.ManifoldTracker
  motion: {_target_: skappear.tracking.ConstantVelocity}
no-motion:
  _target_: skappear.ManifoldTracker
  motion: {_target_: skappear.tracking.NoMotion}
