"""Image files as sources of frames: photos, numbered frames and animations."""

import itertools
import math
import warnings
from collections.abc import Callable, Generator, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path

import cv2
import numpy as np
from PIL import ImageOps, ImageSequence, PngImagePlugin
from PIL.AvifImagePlugin import AvifImageFile
from PIL.BmpImagePlugin import BmpImageFile
from PIL.GifImagePlugin import GifImageFile
from PIL.Image import DecompressionBombError, DecompressionBombWarning, Image
from PIL.JpegImagePlugin import JpegImageFile
from PIL.PpmImagePlugin import PpmImageFile
from PIL.TiffImagePlugin import TiffImageFile
from PIL.WebPImagePlugin import WebPImageFile

from ..geometry import as_frame, to_bgr, to_grey
from ._folders import FRAME_FOLDERS, unnumbered
from ._frame import DEFAULT_FRAME_RATE, Reading, Source, TimedFrame, check_frame_size

_MOST_PIXELS = 179_000_000
# What Pillow and libheif raise for a file that is damaged, or of another format.
_UNREADABLE = (OSError, SyntaxError, ValueError, EOFError, RuntimeError)

# Footage has at least this many frames, and from one to the next few of a thumbnail's pixels change.
_FEWEST_FRAMES = 10
_PAIRS_COMPARED = 5
_THUMBNAIL_SIZE = (64, 48)
_VISIBLE_CHANGE = 20
_MOST_CHANGED = 0.1

# Editors leave megabytes of XMP in one chunk. The limit on all of a file's text still holds.
PngImagePlugin.MAX_TEXT_CHUNK = max(PngImagePlugin.MAX_TEXT_CHUNK, PngImagePlugin.MAX_TEXT_MEMORY)


def _open_heif(path: Path) -> Image:
    from pillow_heif import HeifImageFile

    return HeifImageFile(path)


_FORMATS: tuple[Callable[[Path], Image], ...] = (
    *(JpegImageFile, PngImagePlugin.PngImageFile, BmpImageFile, PpmImageFile, TiffImageFile),
    *(WebPImageFile, GifImageFile, AvifImageFile, _open_heif),
)


def _open(path: Path) -> Image | None:
    """Return the image with only its header read, or None if that is damaged."""
    for open_format in _FORMATS:
        try:
            # Pillow warns of a decompression bomb at the size of a phone's photo.
            with warnings.catch_warnings(action="ignore", category=DecompressionBombWarning):
                image = open_format(path)
        except DecompressionBombError:
            raise _too_large(path) from None
        except PermissionError:
            raise
        except _UNREADABLE:
            continue
        try:
            check_frame_size(path, *image.size)
            if math.prod(image.size) > _MOST_PIXELS:
                raise _too_large(path)
        except ValueError:
            image.close()
            raise
        return image
    return None


def _too_large(path: Path) -> ValueError:
    return ValueError(f"{path} is too large: an image is limited to {_MOST_PIXELS:,} pixels.")


def _as_bgr(image: Image) -> np.ndarray:
    upright = ImageOps.exif_transpose(image)
    if upright.mode.startswith("I;16"):
        return to_bgr(as_frame(np.asarray(upright).astype(np.uint16)))
    return cv2.cvtColor(np.asarray(upright.convert("RGB")), cv2.COLOR_RGB2BGR)


def _decode(path: Path) -> np.ndarray | None:
    """Return the image as 8-bit BGR, turned as its EXIF tag says, or None if it is damaged."""
    if (image := _open(path)) is None:
        return None
    with image, suppress(cv2.error, *_UNREADABLE):
        if image.format in ("HEIF", "AVIF"):
            return _as_bgr(image)
        # OpenCV is the quicker, but its imread cannot open non-ASCII paths on Windows.
        return cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_COLOR)
    return None


class Images(Source):
    """Image files at a steady rate; `strays` are those of their folder that are left out."""

    def __init__(
        self, paths: list[Path], name: str, frame_rate: float | None, strays: Sequence[Path] = ()
    ) -> None:
        self.paths, self.name, self._strays, self._has_rate = paths, name, strays, frame_rate is not None
        self.frame_rate = frame_rate or DEFAULT_FRAME_RATE
        self.duration = len(paths) / self.frame_rate

    @cached_property
    def is_photos(self) -> bool:
        # Cameras number their photos too, so names alone cannot tell.
        paths = self.paths
        if len(paths) > 1 and (self._has_rate or paths[0].parent.name in FRAME_FOLDERS):
            return False
        if len(paths) < _FEWEST_FRAMES or unnumbered(paths):
            return True
        places = np.linspace(0, len(paths) - 2, _PAIRS_COMPARED).astype(int)
        return bool(np.median([_change(paths[at], paths[at + 1]) for at in places]) > _MOST_CHANGED)

    def read(self, reading: Reading) -> Generator[TimedFrame, None, None]:
        if self._strays:
            names = ", ".join(path.name for path in self._strays)
            reading.note(f"Left out of the numbered frames in {self.name}: {names}.")
        for number, path in enumerate(self.paths):
            if number / self.frame_rate >= reading.end:
                return
            if number / self.frame_rate < reading.start:
                continue
            image = _decode(path)
            if image is None:
                reading.note(f"{path} is not a readable image, and was skipped.")
            else:
                yield TimedFrame(number, number / self.frame_rate, image, path)
        reading.has_ended = True


def _change(first: Path, second: Path) -> float:
    """Return the share of the picture that differs between two images."""
    a, b = _decode(first), _decode(second)
    if a is None or b is None or a.shape != b.shape:
        return 1.0
    a, b = (cv2.resize(to_grey(image), _THUMBNAIL_SIZE, interpolation=cv2.INTER_AREA) for image in (a, b))
    return float(np.mean(cv2.absdiff(a, b) > _VISIBLE_CHANGE))


class Animation(Source):
    """The frames of one animated PNG, WebP or AVIF, or the pages of a TIFF stack."""

    def __init__(self, path: Path, image: Image, frame_rate: float | None) -> None:
        self.name, self.paths, self._has_rate = str(path), [path], frame_rate is not None
        with suppress(*_UNREADABLE):
            image.load()  # WebP gives a frame's duration only now.
        milliseconds = image.info.get("duration")
        self.frame_rate = frame_rate or (1000 / milliseconds if milliseconds else DEFAULT_FRAME_RATE)
        self.duration = getattr(image, "n_frames", 1) / self.frame_rate

    def read(self, reading: Reading) -> Generator[TimedFrame, None, None]:
        if (animation := _open(self.paths[0])) is None:
            return
        milliseconds = 0.0
        with animation:
            frames = ImageSequence.Iterator(animation)
            for number in itertools.count():
                try:
                    if (frame := next(frames, None)) is None:
                        break
                    check_frame_size(self.name, *frame.size)
                    image = _as_bgr(frame)
                except _UNREADABLE:
                    return reading.cut_off(self.name, number)
                time = number / self.frame_rate if self._has_rate else milliseconds / 1000
                milliseconds += frame.info.get("duration") or 1000 / self.frame_rate
                if time >= reading.end:
                    return
                if time >= reading.start:
                    yield TimedFrame(number, time, image)
        reading.has_ended = True


def open_image(path: Path, frame_rate: float | None) -> Source:
    """Return one image file as a source, with all its frames if it has several."""
    if (image := _open(path)) is not None:
        with image:
            if _has_frames(image):
                return Animation(path, image, frame_rate)
    return Images([path], str(path), frame_rate)


def _has_frames(image: Image) -> bool:
    # A HEIC's further images are other shots, and a TIFF's page of another size is a thumbnail.
    with suppress(*_UNREADABLE):
        if image.format == "TIFF":
            return len({page.size for page in ImageSequence.Iterator(image)}) == 1 and image.tell() > 0
        return image.format != "HEIF" and getattr(image, "is_animated", False)
    return False
