"""Answers from finished tracks: refinement, stays, crossings and dwell."""
