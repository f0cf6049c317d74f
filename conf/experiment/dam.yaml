# dataset=NAME gives it real data, and +dataset@also=NAME a second set. The rest is generated.
_target_: skappear.eval.experiments.DAMExperiment
datasets: ["${oc.select:dataset,null}", "${oc.select:also,null}"]
only: ${only}
seeds: ${seeds}
raw: ${raw}
resume: ${resume}
command: ${hydra:overrides.task}
