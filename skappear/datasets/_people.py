"""A folder for each person, as Honda/UCSD is distributed."""

import warnings
from pathlib import Path

import numpy as np
from sklearn.utils import Bunch

from ..detection import CROP_SIZE, FaceDetector
from ..geometry import crop, to_grey
from ..io import IMAGE_SUFFIXES, read_video
from ._catalogue import Location, locate
from ._footage import VIDEO_SUFFIXES


def load_people(path: Location = None) -> Bunch:
    """Return the grey crop of the largest face in each frame: `images`, `subject` (a name) and `sequence`.

    Each of a person's videos, and each folder of images, is a sequence. `path` holds the people's folders,
    or else the folders ``training`` and ``testing`` of them, whose sequences then come in that order.
    It is ``$SKAPPEAR_DATA/honda`` by default. Frames in which YuNet finds no face are left out. So is a
    sequence that is unreadable or has none, with a warning, and `errors` has the cause by its path.
    """
    root, detector = locate(path, "honda"), FaceDetector()
    parts = [part for start in ("train", "test") for part in _folders(root) if _is_part(part, start)]
    clips = [
        (person.name, clip)
        for part in parts or [root]
        for person in _folders(part)
        for clip in _clips(person)
    ]
    if not clips:
        raise FileNotFoundError(f"{root} holds no person's folder with videos or images in it.")
    rows, errors = [], {}
    for number, (name, clip) in enumerate(clips):
        try:
            rows += [(face, name, number) for face in _faces(clip, detector)]
        except ValueError as error:
            warnings.warn(f"A sequence was left out. {error}", stacklevel=2)
            errors[clip.relative_to(root).as_posix()] = error
    if not rows:
        raise ValueError(f"No sequence in {root} shows a face.")
    images, subject, sequence = map(np.array, zip(*rows, strict=True))
    return Bunch(images=images, subject=subject, sequence=sequence, errors=errors)


def _is_part(folder: Path, start: str) -> bool:
    return folder.name.lower() in (start, f"{start}ing")


def _folders(folder: Path) -> list[Path]:
    return sorted(child for child in folder.glob("[!.]*") if child.is_dir())


def _clips(folder: Path) -> list[Path]:
    files = sorted(folder.glob("[!.]*"))
    photographs = [folder] if any(file.suffix.lower() in IMAGE_SUFFIXES for file in files) else []
    videos = [file for file in files if file.suffix.lower() in VIDEO_SUFFIXES]
    # Beside videos, a picture is a preview.
    return (videos or photographs) + [clip for child in _folders(folder) for clip in _clips(child)]


def _faces(clip: Path, detector: FaceDetector) -> list[np.ndarray]:
    crops = []
    for frame in read_video(clip):
        boxes = detector(frame)[:, :4]
        if len(boxes) and (face := detector.look(frame, boxes[boxes[:, 3].argmax()])):
            crops.append(to_grey(crop(frame, face.window, CROP_SIZE)))
    if not crops:
        raise ValueError(f"No face was found in {clip}.")
    return crops
