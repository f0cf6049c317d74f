# Finds people with YOLOX and the foreground: run it with dataset.detections=null.
multi-target-people:
  _target_: skappear.MultiTargetTracker
  detector: people
