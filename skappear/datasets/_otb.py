"""The OTB layout: a folder for each sequence, with ``img/`` and ``groundtruth_rect.txt``."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from ..io import read_otb
from ._catalogue import Catalogue, Location, find_in_sets, fold_of, unique_names
from ._footage import Clip, open_footage

# These are published with more images than were annotated.
_ANNOTATED = {
    "David": slice(299, 770),
    "Diving": slice(215),
    "Football1": slice(74),
    "Freeman3": slice(460),
    "Freeman4": slice(283),
}
_TARGET_OF_FOLDER = {"faces": "face", "people": "person"}


def load_otb(
    path: Location = None, *, sets: Sequence[str] | None = None, target: str | None = None
) -> Catalogue[Clip]:
    """Return annotated clips in OTB's layout.

    A sequence with several targets gives ``Jogging-1``, ``Jogging-2``; an empty annotation file is skipped.

    Parameters
    ----------
    path : path, default=$SKAPPEAR_DATA/sot
        The clips lie in or below it.
    sets : sequence of str, optional
        Folders of `path`, or else of ``$SKAPPEAR_DATA``, to read as one, such as ``["sot", "sot-wide"]``.
    target : {"face", "person", "object"}, optional
        By default, those in a folder ``faces`` or ``people`` are such, and the rest are objects.

    Returns
    -------
    mapping from name to Clip
    """
    set_names = find_in_sets(path, sets, "sot", "groundtruth_rect*.txt")
    files = [file for file in set_names if _is_annotation(file)]
    folders = [file.parent for file in files]
    names = unique_names([file.parent for file in set_names])
    loaders = {}
    for file, folder in zip(files, folders, strict=True):
        suffix = f"-{file.stem.rpartition('.')[2]}" if folders.count(folder) > 1 else ""
        loaders[names[folder] + suffix] = partial(_load_clip, file, target, set_names[file])
    return Catalogue(loaders)


def _is_annotation(file: Path) -> bool:
    """Human4 has an empty file for its first target. A sequence whose only file is empty is damaged."""
    return file.name == "groundtruth_rect.txt" or bool(file.read_bytes().strip())


def _load_clip(file: Path, target: str | None, set_name: str) -> Clip:
    boxes = read_otb(file)
    footage = open_footage(file.parent, len(boxes))
    annotated = (
        footage if len(footage) == len(boxes) else footage[_ANNOTATED.get(file.parent.name, slice(None))]
    )
    if len(annotated) != len(boxes):
        raise ValueError(f"{file} has {len(boxes)} boxes, but the sequence has {len(footage)} frames.")
    target = target or _TARGET_OF_FOLDER.get(file.parent.parent.name, "object")
    return Clip(annotated, boxes, target, fold_of(file.parent), set_name)
