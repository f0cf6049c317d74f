# @package _global_
defaults:
  - override /method: [appearance-model, forecast-baselines]

task:
  _target_: skappear.eval.tasks.Forecasting
  n_learned: 37
