# $SKAPPEAR_DATA/mot and mot-wide together. A path replaces $SKAPPEAR_DATA.
defaults: [mot, _self_]
sets: [mot, mot-wide]
detections: det_yolov8n.txt
