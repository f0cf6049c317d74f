face-texture:
  _target_: skappear.FaceIdentifier
  embedder: null
