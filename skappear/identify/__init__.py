"""From pictures to names: enrolment, recognition in photos and video, and the cast of a video."""

from ._cast import CastMember, find_cast
from ._enrolment import EnrolmentRefusedError
from ._identifier import FaceIdentifier
from ._portraits import Portraits

__all__ = ["CastMember", "EnrolmentRefusedError", "FaceIdentifier", "Portraits", "find_cast"]
