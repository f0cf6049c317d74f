"""Whole pictures of named people: LFW's photos and VoxCeleb's interviews."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from ..detection import Face, FaceDetector
from ..io import list_photos, read_video
from ._catalogue import Location, locate
from ._footage import Footage


def load_lfw(path: Location = None) -> dict[str, list[Path]]:
    """Return each person's photos, in order.

    Parameters
    ----------
    path : path, default=$SKAPPEAR_DATA/faces/lfw
        It holds a folder for each person.

    Returns
    -------
    dict from name to list of Path
    """
    root = locate(path, "faces/lfw")
    people = {folder.name: list_photos(folder) for folder in sorted(root.glob("[!.]*")) if folder.is_dir()}
    if not people:
        raise FileNotFoundError(f"{root} holds no person's folder of photos.")
    return people


def load_voxceleb(path: Location = None) -> dict[str, list[list[Footage]]]:
    """Return each person's interviews, each a list of clips.

    Parameters
    ----------
    path : path, default=$SKAPPEAR_DATA/faces/voxceleb
        It holds ``PERSON/INTERVIEW/*.mp4``.

    Returns
    -------
    dict from name to list of list of Footage
    """
    root, people = locate(path, "faces/voxceleb"), dict[str, dict[str, list[Footage]]]()
    for file in sorted(root.glob("*/*/[!.]*.mp4")):
        video = read_video(file)
        clip = Footage(file, video.frame_rate, range(len(video.timestamps)))
        people.setdefault(file.parts[-3], {}).setdefault(file.parts[-2], []).append(clip)
    if not people:
        raise FileNotFoundError(f"{root} holds no PERSON/INTERVIEW/*.mp4.")
    return {name: list(interviews.values()) for name, interviews in people.items()}


def nearest_centre(boxes: np.ndarray, photo: np.ndarray) -> int:
    """Return the index of the box ``(n, 4)`` that is nearest the middle, where LFW has the labelled face."""
    offsets = boxes[:, :2] + boxes[:, 2:4] / 2 - np.divide(photo.shape[1::-1], 2)
    return int(np.vecdot(offsets, offsets).argmin())


def central_faces(photos: Iterable[tuple[str, np.ndarray]]) -> Iterator[tuple[str, np.ndarray, Face]]:
    """Yield each name and photo with its labelled face, leaving out those in which none is found."""
    detector = FaceDetector()
    for name, photo in photos:
        boxes = detector(photo)[:, :4]
        if len(boxes) and (face := detector.look(photo, boxes[nearest_centre(boxes, photo)])):
            yield name, photo, face
