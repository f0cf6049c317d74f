# With MOT15's own detections, whose scores are unbounded.
defaults: [mot, _self_]
full_score: 50
