# @package _global_
defaults:
  - override /method: [face-identifier]

task:
  _target_: skappear.eval.tasks.NamingPhotos
