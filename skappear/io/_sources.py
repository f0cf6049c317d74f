"""Images and cameras as sources of frames.

A source has a `name`, its `paths`, a `frame_rate`, a `duration` in seconds if known, and
``read(start, faults)``, which yields the frames from `start` seconds on and notes damage in `faults`.
"""

import itertools
import re
import time
import warnings
from collections import Counter
from collections.abc import Generator
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from PIL import Image

from ..geometry import MAX_FRAME_SIDE

DEFAULT_FRAME_RATE = 25.0
IMAGE_SUFFIXES = {".bmp", ".jpeg", ".jpg", ".pgm", ".png", ".pnm", ".ppm", ".tif", ".tiff", ".webp"}

# Where OTB and MOTChallenge sequences keep their frames.
_FRAME_FOLDERS = ("img", "img1")


class TimedFrame(NamedTuple):
    """A BGR `image`, its `number` in the source counted from 0, and its `time` in seconds."""

    number: int
    time: float
    image: np.ndarray


def check_frame_size(name: object, width: int, height: int) -> None:
    """Refuse a frame past the limit, before it is decoded."""
    if max(width, height) > MAX_FRAME_SIDE:
        raise ValueError(
            f"{name} is {width}x{height}; a frame's sides are limited to {MAX_FRAME_SIDE} pixels."
        )


def list_images(folder: str | Path) -> list[Path]:
    """Return a folder's images in natural order (``2.png`` before ``10.png``), without stray files."""
    folder = Path(folder)
    places = [*(folder / name for name in _FRAME_FOLDERS), folder]
    images = next(filter(None, (_images_in(place) for place in places if place.is_dir())), None)
    if images is None:
        kinds = ", ".join(sorted(IMAGE_SUFFIXES))
        raise ValueError(f"The folder {folder} holds no images ({kinds}). For a video, name its file.")
    strays = _named_unlike_the_rest(images)
    if 0 < len(strays) < len(images) / 3:
        names = ", ".join(sorted(path.name for path in strays))
        warnings.warn(f"Left out of the numbered frames in {folder}: {names}.", stacklevel=2)
        images = [path for path in images if path not in strays]
    return sorted(images, key=_natural_order)


def _images_in(folder: Path) -> list[Path]:
    return [
        path
        for path in folder.iterdir()
        if path.suffix.lower() in IMAGE_SUFFIXES and not path.name.startswith(".") and path.is_file()
    ]


def _named_unlike_the_rest(images: list[Path]) -> set[Path]:
    """Return the images whose names, numbers aside, no other has: ``cover.png`` or ``12 (copy).png``."""
    patterns = {path: re.sub(r"\d+", "0", path.stem.casefold()) for path in images}
    counts = Counter(patterns.values())
    return {path for path, pattern in patterns.items() if counts[pattern] == 1 or "0" not in pattern}


def _natural_order(path: Path) -> tuple[list[str | int], str]:
    parts = re.split(r"(\d+)", path.stem.casefold())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)], path.name


def _decode_image(path: Path) -> np.ndarray | None:
    """Return the image as 8-bit BGR, turned as its EXIF tag says, or None if it is damaged."""
    try:
        with Image.open(path) as header:
            check_frame_size(path, *header.size)
    except Image.DecompressionBombError as error:
        raise ValueError(f"{path} is too large. {error}") from None
    except PermissionError:
        raise
    except OSError:
        return None
    # cv2.imread cannot open non-ASCII paths on Windows.
    return cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_COLOR)


class Images:
    """Image files at a steady rate."""

    def __init__(self, paths: list[Path], name: str, frame_rate: float | None) -> None:
        self.paths, self.name = paths, name
        self.frame_rate = frame_rate or DEFAULT_FRAME_RATE
        self.duration = len(paths) / self.frame_rate

    def read(self, start: float, faults: list[str]) -> Generator[TimedFrame, None, None]:
        for number, path in enumerate(self.paths):
            if number / self.frame_rate < start:
                continue
            image = _decode_image(path)
            if image is None:
                faults.append(f"{path} is not a readable image, and was skipped.")
            else:
                yield TimedFrame(number, number / self.frame_rate, image)


class Camera:
    """A live camera, timed by the clock."""

    duration = None

    def __init__(self, number: int, frame_rate: float | None) -> None:
        self.name, self._number = f"Camera {number}", number
        self.paths: list[Path] = []
        capture = self._open()
        self.frame_rate = frame_rate or max(capture.get(cv2.CAP_PROP_FPS), 0) or DEFAULT_FRAME_RATE
        capture.release()

    def _open(self) -> cv2.VideoCapture:
        capture = cv2.VideoCapture(self._number)
        if not capture.isOpened():
            raise OSError(f"{self.name} cannot be opened: check that it is connected and not in use.")
        return capture

    def read(self, start: float, faults: list[str]) -> Generator[TimedFrame, None, None]:
        capture, origin = self._open(), 0.0
        try:
            for number in itertools.count():
                succeeded, image = capture.read()
                if not succeeded:
                    faults.append(f"{self.name} ended early: it stopped giving frames.")
                    return
                now = time.perf_counter()
                origin = origin if number else now
                if now - origin >= start:
                    yield TimedFrame(number, now - origin, image)
        finally:
            capture.release()
