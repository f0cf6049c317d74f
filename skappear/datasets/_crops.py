"""Labelled crops for recognition.

Each loader returns a `Bunch` with one row a crop, in time order: `images`, `subject`, `sequence` (the clip's
number) and the set's own labels.
"""

import re
from pathlib import Path

import numpy as np
from sklearn.utils import Bunch

from ..geometry import crop, to_grey
from ..io import read_photo
from ..manifold import FACE_POSES
from ._catalogue import Location, find, locate

_SIDE = 64
_FRONTAL_DEGREES = 15
_TILTS = (-90, -60, -30, -15, 0, 15, 30, 60, 90)
# Person, series, number, tilt and pan; some copies drop the "ne".
_POINTING_NAME = re.compile(r"person(?:ne)?(\d\d)(\d)\d\d([-+]\d+)([-+]\d+)", re.IGNORECASE)


def load_pointing04(path: Location = None) -> Bunch:
    """Return Pointing'04's grey faces. Each session sweeps the grid of angles back and forth.

    Parameters
    ----------
    path : path, default=$SKAPPEAR_DATA/faces/pointing04.npz
        The folder of ``PersonNN/`` as published, or an ``.npz`` of its crops.

    Returns
    -------
    Bunch
        `images`, `subject`, `sequence`, `session`, `pan`, `tilt` and `pose`, with one row a crop.
    """
    root = locate(path, "faces/pointing04.npz")
    if root.is_file():
        return _read_arrays(root)
    # Copies also hold the frontal pictures a second time, in a folder of their own.
    files = {
        (int(match[1]) - 1, int(match[2]) - 1, int(match[3]), int(match[4])): file
        for file in find(root, "[Pp]erson*.jpg")
        if (match := _POINTING_NAME.fullmatch(file.stem)) and file.with_suffix(".txt").exists()
    }
    if not files:
        raise FileNotFoundError(f"{root} holds no picture named like personne01100-90+0.jpg with its .txt.")
    keys = sorted(files, key=lambda key: (*key[:3], key[3] if _TILTS.index(key[2]) % 2 else -key[3]))
    subject, session, tilt, pan = np.array(keys).T
    turned = np.where(abs(pan) >= abs(tilt), np.where(pan < 0, 1, 2), np.where(tilt > 0, 3, 4))
    return Bunch(
        images=np.array([_pointing_face(files[key]) for key in keys]),
        subject=subject,
        sequence=2 * subject + session,
        session=session,
        pan=pan,
        tilt=tilt,
        pose=np.where(np.maximum(abs(pan), abs(tilt)) <= _FRONTAL_DEGREES, 0, turned),
        pose_names=np.array(FACE_POSES),
    )


def load_nuaa(path: Location = None) -> Bunch:
    """Return NUAA's webcam faces.

    Parameters
    ----------
    path : path, default=$SKAPPEAR_DATA/faces/nuaa.npz

    Returns
    -------
    Bunch
        `images`, `subject` and `sequence`, with one row a crop.
    """
    return _read_arrays(locate(path, "faces/nuaa.npz"))


def load_eth80(path: Location = None) -> Bunch:
    """Return ETH-80's objects.

    Parameters
    ----------
    path : path, default=$SKAPPEAR_DATA/faces/eth80.npz

    Returns
    -------
    Bunch
        `images`, `subject`, `sequence` and `category`, with one row a crop.
    """
    return _read_arrays(locate(path, "faces/eth80.npz"))


def _read_arrays(file: Path) -> Bunch:
    with np.load(file) as arrays:
        if missing := {"images", "subject", "sequence"} - set(arrays):
            raise ValueError(f"{file} lacks the arrays {', '.join(sorted(missing))}.")
        return Bunch(**arrays)


def _pointing_face(picture: Path) -> np.ndarray:
    label = picture.with_suffix(".txt")
    try:
        x, y, w, h = map(float, label.read_text("latin-1").split()[-4:])
    except ValueError:
        raise ValueError(f"{label} does not end with the face's centre x, y, width and height.") from None
    return crop(to_grey(read_photo(picture)), (x, y, max(w, h), max(w, h), 0), (_SIDE, _SIDE))
