# Finds people by background subtraction: run it with dataset.detections=null.
multi-target-motion:
  _target_: skappear.MultiTargetTracker
  detector: motion
