# Processes on this machine; -1 is one for each core. Time methods with a core to spare.
_target_: joblib.parallel_config
backend: loky
n_jobs: 1
