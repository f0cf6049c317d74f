"""From pictures to names: enrolment, recognition in photos and video, and the cast of a video."""

from ._identifier import FaceIdentifier, Portraits

__all__ = ["FaceIdentifier", "Portraits"]
