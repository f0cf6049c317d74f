# @package _global_
defaults:
  - override /method: [recognizer]

task:
  _target_: skappear.eval.tasks.Recognition
