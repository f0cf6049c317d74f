"""A folder for each person, as Honda/UCSD is distributed."""

import warnings
from pathlib import Path

import numpy as np
from sklearn.utils import Bunch

from ..detection import CROP_SIZE, FaceDetector
from ..geometry import box_to_window, crop, to_grey
from ..io import IMAGE_SUFFIXES, VIDEO_SUFFIXES, read_video
from ._catalogue import Location, locate

# Honda/UCSD keeps its people in Training/videos/.
_WRAPPERS = ("videos", "images")
# Cameras give larger frames than this, or wider ones.
_TALLEST_CROP = 200


def load_people(path: Location = None, *, cropped: bool | None = None) -> Bunch:
    """Return the grey crop of the largest face in each frame, from a folder for each person.

    Each of a person's videos, and each folder of images, is a sequence.

    Parameters
    ----------
    path : path, default=$SKAPPEAR_DATA/honda
        It holds the people's folders, or else the folders ``training`` and ``testing`` of them, whose
        sequences then come in that order. A folder ``videos`` or ``images`` in between is looked through.
    cropped : bool, optional
        Whether the pictures are face crops already, which are only resized. By default they are if most
        sequences are at most 200 pixels high, and no wider than high. Otherwise YuNet finds the faces.

    Returns
    -------
    Bunch
        `images`, `subject` (a name) and `sequence`; `n_faceless`, the frames left out because YuNet found no
        face; and `errors`, by path, for each sequence that is unreadable or has no face. Both also warn.
    """
    root = locate(path, "honda")
    clips = _named_clips(root)
    if cropped is None:
        cropped = 2 * sum(_looks_cropped(clip) for _, clip in clips) > len(clips)
    detector = None if cropped else FaceDetector()
    rows, errors, n_faceless = [], {}, 0
    for number, (name, clip) in enumerate(clips):
        try:
            faces = [_face(frame, detector) for frame in read_video(clip)]
            found = [(face, name, number) for face in faces if face is not None]
            if not found:
                raise ValueError(f"No face was found in {clip}.")
            rows += found
            n_faceless += len(faces) - len(found)
        except ValueError as error:
            warnings.warn(f"A sequence was left out. {error}", stacklevel=2)
            errors[clip.relative_to(root).as_posix()] = error
    if n_faceless:
        warnings.warn(
            f"{n_faceless} of {n_faceless + len(rows)} frames were left out: no face was found in them. "
            "If they are face crops already, pass cropped=True.",
            stacklevel=2,
        )
    if not rows:
        raise ValueError(f"No sequence in {root} shows a face.")
    images, subject, sequence = map(np.array, zip(*rows, strict=True))
    return Bunch(images=images, subject=subject, sequence=sequence, errors=errors, n_faceless=n_faceless)


def _named_clips(root: Path) -> list[tuple[str, Path]]:
    parts = [part for start in ("train", "test") for part in _folders(root) if _is_part(part, start)]
    people = [person for part in parts or [root] for person in _people(part)]
    clips = [(person.name, clip) for person in people for clip in _clips(person)]
    if not clips:
        raise FileNotFoundError(f"{root} holds no person's folder with videos or images in it.")
    # One name for everything would make every answer right.
    if len({name for name, _ in clips}) == 1 and len({clip.parent for _, clip in clips} - set(people)) > 1:
        raise ValueError(
            f"Everything in {root} would be one person, {clips[0][0]!r}. Give the folder that holds a folder "
            "for each person."
        )
    return clips


def _people(folder: Path) -> list[Path]:
    groups = (_folders(child) if child.name.lower() in _WRAPPERS else [child] for child in _folders(folder))
    return [person for group in groups for person in group]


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


def _looks_cropped(clip: Path) -> bool:
    try:
        height, width = next(iter(read_video(clip, read_ahead=False))).shape[:2]
    except ValueError:  # It is reported when it is loaded.
        return False
    return width <= height <= _TALLEST_CROP


def _face(frame: np.ndarray, detector: FaceDetector | None) -> np.ndarray | None:
    if detector is None:
        return to_grey(crop(frame, box_to_window((0, 0, *frame.shape[1::-1])), CROP_SIZE))
    boxes = detector(frame)[:, :4]
    face = detector.look(frame, boxes[boxes[:, 3].argmax()]) if len(boxes) else None
    return None if face is None else to_grey(crop(frame, face.window, CROP_SIZE))
