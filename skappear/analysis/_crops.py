"""Each track's pictures."""

import math
from collections.abc import Iterable
from pathlib import Path

import cv2
import numpy as np

from ..geometry import Box
from ..io import Result, TimedFrame, split_result


def cut_out(image: np.ndarray, box: Box) -> np.ndarray:
    """Return a view of the pixels that `box` touches, which is empty if it lies outside `image`."""
    x, y, w, h = (round(value, 2) for value in box)
    rows, columns = (
        slice(max(math.floor(at), 0), max(math.ceil(at + side), 0)) for at, side in ((y, h), (x, w))
    )
    return image[rows, columns]


class CropWriter:
    """Saves the visible tracks' pictures as ``folder/ID/FRAME.jpg``, which only their owner can open.

    Parameters
    ----------
    folder : path
        New or empty, so that no picture is replaced and two runs are never mixed.
    """

    def __init__(self, folder: str | Path) -> None:
        self.folder = Path(folder)
        if self.folder.exists() and (not self.folder.is_dir() or any(self.folder.glob("[!.]*"))):
            raise FileExistsError(f"Crops go in a new or empty folder, and {self.folder} is neither.")
        if not self.folder.parent.is_dir():
            raise FileNotFoundError(f"The folder {self.folder.parent} does not exist, to hold {self.folder}.")
        self._ids = set[int]()

    def add(self, frame: TimedFrame, results: Iterable[Result]) -> None:
        """Save the pictures of one frame's results."""
        for track, _ in map(split_result, results):
            if track.status == "visible" and (picture := cut_out(frame.image, track.box)).size:
                if track.id not in self._ids:
                    self.folder.mkdir(mode=0o700, exist_ok=True)
                    (self.folder / str(track.id)).mkdir(mode=0o700)
                    self._ids.add(track.id)
                path = self.folder / str(track.id) / f"{frame.number:06}.jpg"
                path.touch(mode=0o600)
                path.write_bytes(cv2.imencode(".jpg", picture)[1].tobytes())
