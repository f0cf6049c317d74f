# @package _global_
defaults:
  - override /method: [frame-sizes]

# Speeds compare only within one run.
resume: false
task:
  _target_: skappear.eval.tasks.Speed
  against:
    subspace: [incremental-pca]
    pose-manifold: [five-incremental-pcas]
    cf-40: [clarabel-40, scs-40]
    cf-80: [clarabel-80, scs-80]
    tracker-4k: [tracker-vga]
    people-5: [people-50]
    people-50: [people-200]
    enrolled-10: [lbph-10]
    enrolled-1000: [lbph-10]
