"""A window in which to draw a box. Like the live one, and for its reasons, it has a process of its own."""

import pickle
import subprocess
import sys

import cv2
import numpy as np

_TITLE = "Drag a box round the target, then press Enter; C cancels"
_LARGEST_SIZE = (1280, 800)
_COMMAND = [sys.executable, "-P", __file__]


def ask_for_box(frame: np.ndarray) -> tuple[float, float, float, float]:
    """Show a frame, and return the box that the viewer draws on it.

    Parameters
    ----------
    frame : uint8 ndarray of shape (h, w, 3)

    Returns
    -------
    (x, y, w, h)
    """
    scale = min(1, *np.divide(_LARGEST_SIZE, frame.shape[1::-1]).tolist())
    picture = cv2.resize(frame, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    window = subprocess.run(_COMMAND, input=pickle.dumps(picture), capture_output=True)
    if window.returncode:
        raise OSError(
            "No window can be opened: it needs a display and opencv-python, not the headless wheel. "
            "Choose with --first-frame FILE.png and --pick N instead."
        )
    # OpenCV prints its own instructions there too.
    x, y, w, h = (int(value) / scale for value in window.stdout.partition(b"box:")[2].split()[:4])
    if not w * h:
        raise ValueError("No box was drawn.")
    return x, y, w, h


if __name__ == "__main__":
    print("box:", *cv2.selectROI(_TITLE, pickle.load(sys.stdin.buffer), showCrosshair=False))
