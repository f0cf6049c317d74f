"""Walks and other time series."""

import re
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from scipy.io import loadmat

from ..io import read_video
from ._catalogue import Catalogue, Location, locate
from ._footage import Footage


def load_weizmann(path: Location = None, *, action: str = "", min_frames: int = 0) -> dict[str, np.ndarray]:
    """Return Weizmann's aligned silhouettes.

    Parameters
    ----------
    path : path, default=$SKAPPEAR_DATA/gait/weizmann/classification_masks.mat
    action : str, optional
        Keep only the clips of this action, such as ``"walk"`` or ``"run"``.
    min_frames : int, default=0
        Leave out shorter clips.

    Returns
    -------
    dict from clip name to ndarray of shape (T, h, w)
        Of 0 and 255.
    """
    file = locate(path, "gait/weizmann/classification_masks.mat")
    masks = loadmat(file, variable_names=["aligned_masks"])["aligned_masks"][0, 0]
    return {
        name: np.ascontiguousarray(np.moveaxis(masks[name], 2, 0) > 0) * np.uint8(255)
        for name in sorted(masks.dtype.names)
        if name.partition("_")[2].startswith(action) and masks[name].shape[2] >= min_frames
    }


def load_kth(path: Location = None) -> Catalogue[list[Footage]]:
    """Return the passes in each of KTH's videos.

    Parameters
    ----------
    path : path, default=$SKAPPEAR_DATA/gait/kth
        A folder with the videos and ``00sequences.txt``.

    Returns
    -------
    mapping from clip name to list of Footage
    """
    root = locate(path, "gait/kth")
    videos = {file.name.removesuffix("_uncomp.avi"): file for file in root.rglob("*_uncomp.avi")}
    lines = re.findall(r"^(\S+)\s+frames(.*)", (root / "00sequences.txt").read_text("latin-1"), re.MULTILINE)
    return Catalogue({name: partial(_passes, videos[name], spans) for name, spans in lines if name in videos})


def _passes(video: Path, spans: str) -> list[Footage]:
    frame_rate = read_video(video).frame_rate
    return [
        Footage(video, frame_rate, range(int(a) - 1, int(b))) for a, b in re.findall(r"(\d+)-(\d+)", spans)
    ]


def load_series(path: Location = None) -> Catalogue[np.ndarray]:
    """Return a folder's time series.

    Parameters
    ----------
    path : path, default=$SKAPPEAR_DATA/series
        A folder of ``.dat``, ``.csv`` and ``.amc`` files.

    Returns
    -------
    mapping from name to ndarray of shape (T, columns)
    """
    readers: dict[str, Callable[[Path], np.ndarray]] = {
        ".dat": np.loadtxt,
        ".csv": partial(np.loadtxt, delimiter=",", skiprows=1),
        ".amc": _read_motion,
    }
    files = sorted(file for file in locate(path, "series").iterdir() if file.suffix in readers)
    return Catalogue({file.stem: partial(readers[file.suffix], file) for file in files})


def _read_motion(file: Path) -> np.ndarray:
    """A frame is its number on a line, then a line of values for each bone."""
    frames = re.split(r"^\d+\s*$", file.read_text("latin-1"), flags=re.MULTILINE)[1:]
    return np.array([[v for bone in frame.splitlines() for v in bone.split()[1:]] for frame in frames], float)
