people-5:
  _target_: skappear.eval.workloads.many_people_updates
  tracker: {_target_: skappear.MultiTargetTracker}
  n_groups: 1
people-50:
  _target_: skappear.eval.workloads.many_people_updates
  tracker: {_target_: skappear.MultiTargetTracker}
  n_groups: 10
people-200:
  _target_: skappear.eval.workloads.many_people_updates
  tracker: {_target_: skappear.MultiTargetTracker}
  n_groups: 40
