tracker-vga:
  _target_: skappear.eval.workloads.one_target_updates
  tracker: {_target_: skappear.ManifoldTracker}
  size: [640, 480]
tracker-4k:
  _target_: skappear.eval.workloads.one_target_updates
  tracker: {_target_: skappear.ManifoldTracker}
  size: [640, 360]
  zoom: 6
