# @package _global_
defaults:
  - override /method: [multi-target]

task:
  _target_: skappear.eval.tasks.ManyPeople
  detect_every: 1
  out_of_fold: true
  refine: false
details: true
