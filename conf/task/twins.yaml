# @package _global_
defaults:
  - override /method: [manifold]

task:
  _target_: skappear.eval.tasks.Twins
  n_pairs: 3
  random_state: 0
  out_of_fold: true
