# No files: each task generates a few scenes of its own.
