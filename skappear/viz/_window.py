"""A live window, in a process of its own.

OpenCV's window code aborts a process that has no X display, and hangs in one that loaded PyAV first.
"""

import pickle
import subprocess
import sys
from contextlib import suppress
from typing import Self

import cv2
import numpy as np

_TITLE = "skappear"
_LARGEST_SIDE = 1280
_STOP_KEYS = (ord("q"), ord("Q"), 27)
_GO_ON = b"+"
# With -P, a file in the working folder cannot stand in for a module.
_COMMAND = [sys.executable, "-P", __file__]


class Window:
    """Shows pictures until Q or Esc is pressed; use it in a ``with`` block."""

    def __init__(self) -> None:
        pipe = subprocess.PIPE
        self._process = subprocess.Popen(_COMMAND, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL)
        if not self._goes_on():
            self.__exit__()
            raise OSError(
                "No window can be opened: it needs a display (on Linux, X11 or XWayland) and opencv-python, "
                "not the headless wheel. Write an annotated video instead."
            )

    def show(self, picture: np.ndarray) -> None:
        """Show a BGR picture, or raise KeyboardInterrupt if the viewer asked to stop."""
        assert self._process.stdin
        with suppress(OSError):
            pickle.dump(picture, self._process.stdin)
            self._process.stdin.flush()
        if not self._goes_on():
            raise KeyboardInterrupt

    def _goes_on(self) -> bool:
        assert self._process.stdout
        return self._process.stdout.read(1) == _GO_ON

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        with suppress(OSError), self._process:
            self._process.kill()


def _serve() -> None:
    """Show each picture from standard input, and ask for the next on standard output."""
    cv2.namedWindow(_TITLE, cv2.WINDOW_NORMAL | cv2.WINDOW_KEEPRATIO)
    key = None
    while key not in _STOP_KEYS:
        sys.stdout.buffer.write(_GO_ON)
        sys.stdout.buffer.flush()
        picture = pickle.load(sys.stdin.buffer)
        if key is None:
            height, width = picture.shape[:2]
            scale = min(1, _LARGEST_SIDE / max(width, height))
            cv2.resizeWindow(_TITLE, round(scale * width), round(scale * height))
        cv2.imshow(_TITLE, picture)
        key = cv2.waitKey(1)


if __name__ == "__main__":
    _serve()
