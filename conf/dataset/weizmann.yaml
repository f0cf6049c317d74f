# A null path is $SKAPPEAR_DATA/gait/weizmann/classification_masks.mat.
_target_: skappear.datasets.load_weizmann
path: null
action: walk
min_frames: 65
