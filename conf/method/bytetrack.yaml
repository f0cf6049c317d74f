bytetrack:
  _target_: skappear.eval.methods.DetectionLinker
  name: ByteTrackTracker
