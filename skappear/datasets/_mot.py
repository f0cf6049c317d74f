"""The MOTChallenge layout: a folder for each sequence, with ``img1/``, ``gt/``, ``det/``, ``seqinfo.ini``."""

import configparser
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np

from ..io import read_detections, read_mot
from ._catalogue import Catalogue, Location, find_in_sets, fold_of, unique_names
from ._footage import Crowd, Pillar, open_footage


def load_mot(
    path: Location = None,
    *,
    sets: Sequence[str] | None = None,
    detections: str | None = "det.txt",
    full_score: float = 1.0,
) -> Catalogue[Crowd]:
    """Return annotated sequences in MOTChallenge's layout.

    Parameters
    ----------
    path : path, default=$SKAPPEAR_DATA/mot
        The sequences lie in or below it.
    sets : sequence of str, optional
        Folders of `path`, or else of ``$SKAPPEAR_DATA``, to read as one, such as ``["mot", "mot-wide"]``.
    detections : str or None, default="det.txt"
        The file to read from each sequence's ``det/``.
    full_score : float, default=1.0
        Detection scores are divided by this, and clipped to 0..1.

    Returns
    -------
    mapping from name to Crowd
    """
    if not full_score > 0:
        raise ValueError(f"full_score must be positive; got {full_score!r}.")
    set_names = {file.parents[1]: name for file, name in find_in_sets(path, sets, "mot", "gt/gt.txt").items()}
    names = unique_names(list(set_names))
    return Catalogue({names[f]: partial(_load_crowd, f, set_names[f], detections, full_score) for f in names})


def _load_crowd(folder: Path, set_name: str, detections: str | None, full_score: float) -> Crowd:
    # MOT15 was first published without seqinfo.ini.
    info = configparser.ConfigParser(interpolation=None)
    info.read(folder / "seqinfo.ini", encoding="utf-8-sig")
    stated = info.getint("Sequence", "seqLength", fallback=None)
    footage = open_footage(folder, stated, info.getfloat("Sequence", "frameRate", fallback=None))
    truth = read_mot(folder / "gt" / "gt.txt")
    annotated = int(truth[:, 0].max(initial=0)) + 1
    expected = max(stated or len(footage), annotated)
    if expected != len(footage):
        raise ValueError(f"{folder} should have {expected} frames, but has {len(footage)}.")
    found = None
    if detections is not None:
        by_frame = read_detections(folder / "det" / detections)
        found = [by_frame[frame] for frame in range(len(footage))]
        for boxes in found:
            boxes[:, 4] = np.clip(boxes[:, 4] / full_score, 0, 1)
    return Crowd(footage, truth, found, _read_pillars(folder), fold_of(folder), set_name)


def _read_pillars(folder: Path) -> list[Pillar]:
    file = folder.parent / "pillars.csv"
    if not file.exists():
        return []
    rows = np.loadtxt(file, dtype=str, delimiter=",", quotechar='"', ndmin=2, encoding="utf-8-sig")
    return [
        Pillar(person, first - 1, last, left, right)
        for person, first, last, left, right in rows[rows[:, 0] == folder.name, 1:].astype(int).tolist()
    ]
