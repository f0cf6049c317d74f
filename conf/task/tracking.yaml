# @package _global_
defaults:
  - override /method: [manifold]

task:
  _target_: skappear.eval.tasks.Tracking
  reverse: false
  start: 0.0
  out_of_fold: true
  refine: false
