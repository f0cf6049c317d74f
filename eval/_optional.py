"""Libraries that only some evaluations need."""

import importlib
from operator import attrgetter
from types import ModuleType

import cv2


def require(module: str, command: str) -> ModuleType:
    """Import `module`, or say which `command` installs it."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise ImportError(f"This needs {module} ({error}). Install it with: {command}") from error


def require_contrib(name: str) -> None:
    """Check that ``cv2`` has the dotted `name`, or say which wheel does."""
    try:
        attrgetter(name)(cv2)
    except AttributeError:
        raise ImportError(
            f"This OpenCV has no cv2.{name}. The wheels overwrite each other, so in an environment of its "
            "own run: pip uninstall -y opencv-python && pip install opencv-contrib-python"
        ) from None
