# With the Faster R-CNN detections that were published with SORT.
defaults: [mot, _self_]
detections: det_frcnn.txt
