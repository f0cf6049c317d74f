"""The file of ``--corrections``: where the one target really is at some times."""

import warnings
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ..geometry import Box
    from ..io import TimedFrame, Video


class Corrections:
    """Gives each box of a file to the frame that is nearest its time."""

    def __init__(self, path: Path, video: "Video") -> None:
        from ..io import read_timed_boxes

        self._path, self._video = path, video
        self._unit, rows = read_timed_boxes(path)
        self._waiting = sorted(rows.tolist(), reverse=True)
        self._reach = 0.5 if self._unit == "frame" else 0.5 / video.frame_rate
        self._has_begun = False

    def __call__(self, frame: "TimedFrame") -> "Box | None":
        from ..geometry import as_box

        now, box = frame.number if self._unit == "frame" else frame.time, None
        while self._waiting and self._waiting[-1][0] < now + self._reach:
            then, *values = self._waiting.pop()
            # A box from before --start says nothing about the first frame.
            if self._has_begun or then >= now - self._reach:
                try:
                    box = as_box(tuple(values), frame.image.shape)
                except ValueError as error:
                    raise ValueError(f"{self._path}, at {self._unit} {then:g}: {error}") from None
        self._has_begun = True
        return box

    def check_all_used(self) -> None:
        """Once the video has been read, point out boxes from beyond its end."""
        if self._waiting and self._video.has_ended:
            warnings.warn(
                f"{self._path} has a box at {self._unit} {self._waiting[-1][0]:g}, after the end of "
                f"{self._video.name}. Times are in seconds, unless a header calls the column frame.",
                stacklevel=1,
            )
