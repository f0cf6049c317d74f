# A running Dask cluster, whose workers have skappear and see the data at the same paths.
_target_: skappear._cluster.dask_cluster
address: ???
