_target_: skappear.datasets.load_otb
path: ${oc.env:SKAPPEAR_DATA}/faces/pointing04-clips
target: face
