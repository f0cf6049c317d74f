# Another tool's results, one <case>.txt for each case.
files:
  _target_: skappear.eval.methods.ResultFiles
  folder: ???
