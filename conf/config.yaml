defaults:
  - _self_
  - dataset: generated
  - method: [manifold]
  - parallel: local
  - task: tracking
  - experiment: null

# The data set's entries to run, as in only=[David,Man]; none means all.
only: []
# Repeat every run with this many seeds, or with a list of them.
seeds: null
# Also print a row for each case.
details: false
# This run's report and log.
output: outputs/${now:%Y-%m-%d_%H-%M-%S}
# Every run's raw results. Those of the same settings, data and code are reused.
raw: outputs/raw
resume: true

hydra:
  run:
    dir: ${output}
  sweep:
    dir: ${output}
  job:
    name: skappear-eval
  job_logging:
    formatters:
      plain:
        format: "%(message)s"
    handlers:
      console:
        formatter: plain
        stream: ext://sys.stderr
      file:
        encoding: utf-8
  help:
    app_name: skappear-eval
    header: |
      Run a task on a data set with one or more methods, print a table and write a report.

        skappear-eval task=recognition
        skappear-eval task=tracking dataset=sot 'method=[manifold,nanotrack]' parallel.n_jobs=2

      == Methods by task ==
      ${methods_by_task:}
    footer: Add your own groups' files with --config-dir, sweep with --multirun, and see --hydra-help.
