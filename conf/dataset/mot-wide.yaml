# $SKAPPEAR_DATA/mot-wide. A path replaces $SKAPPEAR_DATA.
defaults: [mot, _self_]
sets: [mot-wide]
detections: det_yolov8n.txt
