# The default tracker with one part switched at a time. The gait and the network have files of their own.
no-manifold:
  _target_: skappear.ManifoldTracker
  appearance: {_target_: skappear.tracking.ContrastAppearance, manifold: false}
no-foreground:
  _target_: skappear.ManifoldTracker
  search: {_target_: skappear.tracking.DenseSearch, foreground: false}
no-keyframes:
  _target_: skappear.ManifoldTracker
  appearance: {_target_: skappear.tracking.ContrastAppearance, keyframes: false}
with-invalidation:
  _target_: skappear.ManifoldTracker
  motion: {_target_: skappear.tracking.CFMotion, invalidate: true, ramp_only: true}
constant-velocity:
  _target_: skappear.ManifoldTracker
  motion: {_target_: skappear.tracking.ConstantVelocity}
