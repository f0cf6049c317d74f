"""The file of ``--detections``, checked against the video as it is read."""

import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from ..detection import Detections
    from ..io import TimedFrame, Video

# A file is for a larger video if this share of its boxes, and this many, start beyond their frame.
_SHARE_OUTSIDE, _FEWEST_OUTSIDE = 0.1, 5
# Decoders differ by a frame or two on a video's length.
_SPARE_FRAMES = 2


class FileDetector:
    """Gives each frame's boxes from a file, on every Nth frame."""

    def __init__(self, path: Path, box_format: Literal["xywh", "xyxy"] | None, every: int) -> None:
        from ..io import read_detections

        self.boxes, self._path, self._every = read_detections(path, box_format=box_format), path, every
        self._first = self._last = -1
        self._n_given = self._n_outside = 0
        if (certain := self.boxes.scale_scores()) > 1:
            warnings.warn(
                f"{path} has scores above 1, so all are divided by {certain:g}, their upper quartile.",
                stacklevel=1,
            )

    def __call__(self, frame: "TimedFrame") -> "Detections | None":
        from ..detection import Detections

        if self._first < 0:
            self._first = frame.number
            self.boxes.check_not_corners(frame.image.shape)
        self._last = frame.number
        if frame.number % self._every:
            return None
        boxes, (height, width) = self.boxes[frame.number], frame.image.shape[:2]
        self._n_given += len(boxes)
        self._n_outside += (boxes[:, :2] >= (width, height)).any(axis=1).sum()
        if self._n_outside >= max(_SHARE_OUTSIDE * self._n_given, _FEWEST_OUTSIDE):
            raise ValueError(
                f"{self._n_outside} of the first {self._n_given} boxes in {self._path} lie outside the "
                f"{width}x{height} frame. Were they made for a larger video, or before it was turned upright?"
            )
        return Detections(boxes[:, :4], boxes[:, 4], (self.boxes.labels or {}).get(frame.number))

    def check_length(self, video: "Video") -> None:
        """Once `video` has been read, refuse a file that goes on after its last frame."""
        last = max(self.boxes, default=0)
        if video.has_ended and not video.is_cut_off and last > self._last + _SPARE_FRAMES:
            raise ValueError(
                f"{self._path} has boxes up to frame {last + 1}, but {video.name} has {self._last + 1}. "
                "Was it made for a longer video? If this one is its first part, give --end."
            )

    def why_nobody(self) -> str:
        """Return the likely reason that the boxes led to no track."""
        read = [number for number in self.boxes if self._first <= number <= self._last]
        used = [number for number in read if number % self._every == 0]
        if not read:
            return f"{self._path} has no boxes in frames {self._first + 1} to {self._last + 1}."
        if not used:
            return (
                f"--detect-every {self._every} reads frames 1, {1 + self._every}, {1 + 2 * self._every} and "
                f"so on of {self._path}, which has no boxes in those; it starts at frame {read[0] + 1}."
            )
        best = max(self.boxes[number][:, 4].max() for number in used)
        n_asked = self._last // self._every - (self._first - 1) // self._every
        return (
            f"No box in {self._path} started a track: its highest score is {best:g} on a scale of 0 to 1, "
            f"and it has boxes in {len(used)} of the {n_asked} frames that were looked up."
        )
