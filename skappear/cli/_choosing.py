"""Choosing one target with no other tool: by drawing its box, or by its number in a saved picture."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from ._common import say

if TYPE_CHECKING:
    import numpy as np

    from ..geometry import Box
    from ..io import Video

Choice = tuple["Box", str]
Finder = Callable[["np.ndarray"], list[Choice]]

_SURE_SCORE = 0.4


def finder(faces: bool, classes: Sequence[str] | None) -> Finder:
    """Return what lists the boxes and classes in a frame from left to right: by default, all it knows."""
    from ..detection import FaceDetector, ObjectDetector

    def find(image: "np.ndarray") -> list[Choice]:
        found = []
        if faces or classes is None:
            found += [(tuple(row[:4].tolist()), "face") for row in FaceDetector()(image)]
        if not faces:
            objects = ObjectDetector(classes, _SURE_SCORE)(image)
            found += zip(map(tuple, objects.boxes.tolist()), objects.labels, strict=True)  # type: ignore[arg-type]
        return sorted(found)

    return find


def pick(choices: list[Choice], number: int) -> Choice:
    """Return the choice that `save_first_frame` gave this number."""
    if number > len(choices):
        raise ValueError(
            f"There is no detection {number}: the first frame has {len(choices)}. "
            "See them with --first-frame FILE.png."
        )
    return choices[number - 1]


def save_first_frame(video: "Video", path: Path, find: Finder) -> None:
    """Save the first frame with its detections numbered and its pixels marked, and print the detections."""
    from contextlib import closing

    from ..io import check_outputs, staged
    from ..viz import check_picture_output, draw_choices, save_picture

    check_outputs([path], video.paths)
    check_picture_output(path)
    with closing(video.timed()) as frames:
        image = next(frames).image
    choices = find(image)
    with staged(path, private=True) as draft:
        save_picture(draft, draw_choices(image, [box for box, _ in choices]))
    for number, (box, label) in enumerate(choices, 1):
        print(f"{number}\t{label}\t{','.join(f'{value:.0f}' for value in box)}")
    advice = "Follow one with --pick N" if choices else "Nothing was detected"
    say(f"{advice}. For --box, --line or --zone, read the pixels off the edges of {path}.")
