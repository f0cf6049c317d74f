"""What a result was computed with."""

import platform
import re
from contextlib import suppress
from importlib import metadata

import cv2


def versions() -> dict[str, str]:
    """Return the versions of Python, the system, skappear and those of its libraries that are installed."""
    # Whichever of OpenCV's wheels was installed last is the one that runs.
    found = {"python": platform.python_version(), "system": platform.platform(), "cv2": cv2.__version__}
    libraries = {re.split(r"[^\w.-]", line)[0] for line in metadata.requires("skappear") or ()}
    for name in sorted({"skappear", *libraries}):
        with suppress(metadata.PackageNotFoundError):
            found[name] = metadata.version(name)
    return found
