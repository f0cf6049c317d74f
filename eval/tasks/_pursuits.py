"""The cases of the one-target tasks, taken from clips and from crowds."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import cv2
import numpy as np

from skappear.datasets import Clip, Crowd, Footage, Scene
from skappear.geometry import intersection

# A person taken from a crowd is followed from when they are this little covered, for so many frames.
_CLEAR_START = 0.2
_FEWEST_FRAMES, _MOST_FRAMES = 30, 150
_BARK_COLOUR, _BARK_GRAIN = (60, 85, 110), (5, 40)


@dataclass(frozen=True)
class Pursuit:
    """One pass after one target. `covered` is the share of each box behind other people.

    `twin` holds the boxes of a look-alike, where the task has one.
    """

    name: str
    footage: Footage
    boxes: np.ndarray
    target: str
    covered: np.ndarray
    pillar: tuple[int, int] | None = None
    texture: int = 0
    fold: int | None = None
    set_name: str = ""
    twin: np.ndarray | None = None

    @property
    def size(self) -> int:
        return len(self.boxes)

    def __getitem__(self, frames: slice) -> Self:
        return replace(
            self,
            footage=self.footage[frames],
            boxes=self.boxes[frames],
            covered=self.covered[frames],
            twin=None if self.twin is None else self.twin[frames],
        )

    def frames(self) -> Iterator[np.ndarray]:
        """Yield the frames, with the pillar painted over its columns."""
        paint = None
        for frame in self.footage:
            if self.pillar:
                left, right = self.pillar
                if paint is None:
                    paint = pillar_paint(right - left, len(frame), self.texture)
                frame[:, left:right] = paint[:, : frame.shape[1] - left]
            yield frame

    @classmethod
    def of_clip(cls, name: str, clip: Clip) -> Self:
        covered = np.zeros(len(clip.boxes))
        return cls(
            name, clip.footage, clip.boxes, clip.target, covered, fold=clip.fold, set_name=clip.set_name
        )

    @classmethod
    def of_person(cls, name: str, crowd: Crowd, person: int) -> Self:
        """Return the pursuit of one `person` through all of a crowd's frames."""
        boxes, covered = np.full((len(crowd.footage), 4), np.nan), np.zeros(len(crowd.footage))
        for row in crowd.truth[crowd.truth[:, 1] == person]:
            frame, box = int(row[0]), row[2:6]
            others = crowd.truth[crowd.truth[:, 0] == frame, 2:6]
            # Whoever stands lower in the frame is nearer the camera.
            nearer = others[others[:, 1] + others[:, 3] > box[1] + box[3]]
            boxes[frame], covered[frame] = box, intersection(box, nearer).max(initial=0) / box[2:].prod()
        return cls(name, crowd.footage, boxes, "person", covered, fold=crowd.fold, set_name=crowd.set_name)


def pillar_paint(width: int, height: int, texture: int) -> np.ndarray:
    """Return a pillar's pixels. Texture 0 is brown bark; the others vary in colour and grain too."""
    rng = np.random.default_rng(texture)
    colour = rng.uniform(40, 190, 3) if texture else _BARK_COLOUR
    across, down = rng.integers(4, 41, 2) if texture else _BARK_GRAIN
    shades = cv2.resize(rng.uniform(0.5, 1.3, (height // down + 2, width // across + 2)), (width, height))
    return (shades[..., None] * colour).astype(np.uint8)


def as_clip(scene: Scene, target: str) -> Clip:
    """Return a generated scene as a data set's entry."""
    return Clip(Footage.of_array(scene.frames, scene.frame_rate), scene.boxes, target)


def pursuits(name: str, item: Clip | Crowd) -> Iterator[Pursuit]:
    """Yield a clip's target, or each of a crowd's people while they are wholly in the frame."""
    if isinstance(item, Clip):
        yield Pursuit.of_clip(name, item)
        return
    height, width = next(iter(item.footage)).shape[:2]
    for person in np.unique(item.truth[item.truth[:, 6] != 0, 1]).astype(int):
        case = Pursuit.of_person(f"{name}-{person}", item, person)
        inside = intersection(case.boxes, (0, 0, width, height)) > 0.99 * case.boxes[:, 2:].prod(axis=1)
        clear = np.flatnonzero(inside & (case.covered < _CLEAR_START))
        if len(clear) >= _FEWEST_FRAMES:
            yield case[clear[0] : clear[clear < clear[0] + _MOST_FRAMES][-1] + 1]


def from_first_box(case: Pursuit) -> Pursuit:
    """Drop the leading frames in which the target is out of view."""
    in_view = np.flatnonzero(~np.isnan(case.boxes).any(axis=1))
    if not len(in_view):
        raise ValueError(f"{case.name} has no box to start from.")
    return case[in_view[0] :]
