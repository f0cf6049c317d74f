# The identifier with no track manifold, asking the embedder on a clock alone.
face-clock-1s:
  _target_: skappear.FaceIdentifier
  track_manifold: false
  ask_every: 1.0
face-clock-400ms:
  _target_: skappear.FaceIdentifier
  track_manifold: false
  ask_every: 0.39
