"""Answers from finished tracks: refinement, stays, crossings, dwell and crops."""

from ._collector import RecentFrames as RecentFrames
from ._collector import TrackCollector as TrackCollector
from ._crops import CropWriter as CropWriter
from ._crops import cut_out as cut_out
from ._crossings import Crossing as Crossing
from ._crossings import LineCounter as LineCounter
from ._names import name_of as name_of
from ._refinement import Refinement as Refinement
from ._stays import Stay as Stay
from ._tracks import Tracks as Tracks
from ._zones import Anchor as Anchor
from ._zones import Zone as Zone
