"""A camera as a source of frames."""

import itertools
import time
from collections.abc import Generator

import cv2

from ._frame import DEFAULT_FRAME_RATE, Reading, Source, TimedFrame
from ._live import Resumption, reconnecting


class Camera(Source):
    """A live camera, timed by the clock. Opening one can take many seconds, so that is done once."""

    is_live, is_repeatable = True, False

    def __init__(self, number: int, frame_rate: float | None, timeout: float) -> None:
        self.name, self.paths, self._number, self._timeout = f"Camera {number}", [], number, timeout
        capture = self._open()
        self.frame_rate = frame_rate or max(capture.get(cv2.CAP_PROP_FPS), 0) or DEFAULT_FRAME_RATE
        self._unread: cv2.VideoCapture | None = capture

    def _open(self) -> cv2.VideoCapture:
        capture = cv2.VideoCapture(self._number)
        if not capture.isOpened():
            raise OSError(f"{self.name} cannot be opened: check that it is connected and not in use.")
        return capture

    def read(self, reading: Reading) -> Generator[TimedFrame, None, None]:
        return reconnecting(self, self._capture, reading, self._timeout)

    def _capture(self, _: Reading, resume: Resumption) -> Generator[TimedFrame, None, None]:
        capture, self._unread = self._unread or self._open(), None
        try:
            for count in itertools.count():
                succeeded, image = capture.read()
                if not succeeded:
                    return
                now = time.monotonic()
                if count == 0:
                    (number, seconds), began = resume(now), now
                yield TimedFrame(number + count, seconds + (now - began), image)
        finally:
            capture.release()
