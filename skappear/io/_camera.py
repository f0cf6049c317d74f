"""A camera as a source of frames."""

import itertools
import time
from collections.abc import Generator
from pathlib import Path

import cv2

from ._frame import DEFAULT_FRAME_RATE, Reading, Source, TimedFrame


class Camera(Source):
    """A live camera, timed by the clock."""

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

    def read(self, reading: Reading) -> Generator[TimedFrame, None, None]:
        capture, origin = self._open(), 0.0
        try:
            for number in itertools.count():
                succeeded, image = capture.read()
                if not succeeded:
                    reading.faults.append(f"{self.name} ended early: it stopped giving frames.")
                    return
                now = time.perf_counter()
                origin = origin if number else now
                if now - origin >= reading.start:
                    yield TimedFrame(number, now - origin, image)
        finally:
            capture.release()
