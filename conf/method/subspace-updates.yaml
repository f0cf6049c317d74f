subspace:
  _target_: skappear.eval.workloads.subspace_updates
  estimator: {_target_: skappear.IncrementalSubspace, n_components: 10}
incremental-pca:
  _target_: skappear.eval.workloads.subspace_updates
  estimator: {_target_: sklearn.decomposition.IncrementalPCA, n_components: 10}
pose-manifold:
  _target_: skappear.eval.workloads.manifold_updates
five-incremental-pcas:
  _target_: skappear.eval.workloads.subspace_updates
  estimator: {_target_: sklearn.decomposition.IncrementalPCA, n_components: 10}
  n_copies: 5
