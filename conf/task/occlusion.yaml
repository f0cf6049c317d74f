# @package _global_
defaults:
  - override /method: [manifold]

task:
  _target_: skappear.eval.tasks.LongOcclusion
  reverse: false
  start: 0.0
  texture: 0
