cf-40: {_target_: skappear.eval.workloads.convex_programs, n_samples: 40, solver: structured}
clarabel-40: {_target_: skappear.eval.workloads.convex_programs, n_samples: 40, solver: clarabel}
scs-40: {_target_: skappear.eval.workloads.convex_programs, n_samples: 40, solver: scs}
cf-80: {_target_: skappear.eval.workloads.convex_programs, n_samples: 80, solver: structured}
clarabel-80: {_target_: skappear.eval.workloads.convex_programs, n_samples: 80, solver: clarabel}
scs-80: {_target_: skappear.eval.workloads.convex_programs, n_samples: 80, solver: scs}
