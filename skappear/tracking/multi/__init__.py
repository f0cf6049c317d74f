"""Many targets at once: the one loop for each, tied to a detector's boxes."""

from ._tracker import MultiTargetTracker

__all__ = ["MultiTargetTracker"]
