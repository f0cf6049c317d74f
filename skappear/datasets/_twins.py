"""Two identical walkers leave cover, and only the rhythm of the stride tells which one went in."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from . import _scenery, _walkers
from ._footage import Clip, Footage
from ._recorded_walk import RecordedWalk

_SIZE, _FRAME_RATE = (640, 270), 25
_STRIDE_LENGTH = 0.7  # heights
# A swinging foot reaches a little beyond its box.
_MARGIN = 4


@dataclass(frozen=True, kw_only=True)
class TwinClip(Clip):
    """A clip with the boxes ``(n, 4)`` of the target's `twin`, NaN until the target is behind the cover."""

    twin: np.ndarray


def make_twins(ahead: bool = True, *, walk: np.ndarray | None = None, random_state: int = 0) -> TwinClip:
    """Someone walks behind a tree, and two identical walkers come out, half a step apart in their strides.

    The target is in clear view for at least 2.6 s first, and both are for the last second. One comes out
    as far ahead of where a steady walk would put the target as the other is behind. Frames are drawn as
    they are read.

    Parameters
    ----------
    ahead : bool, default=True
        Whether the target is the one that comes out first. Once the target is hidden, the two clips of a
        `random_state` are the same pixel for pixel, so nothing but gait can beat chance.
    walk : ndarray of shape (T, h, w), optional
        Aligned silhouettes at 25 frames a second, as `load_weizmann` gives them, whose whole steps are
        repeated. By default the walkers are drawn.
    random_state : int, default=0
        It settles the scenery, outfit, size, pace, direction and the width of the tree.

    Returns
    -------
    TwinClip

    Examples
    --------
    >>> first, second = make_twins(ahead=True), make_twins(ahead=False)
    >>> bool((first.boxes[-1] == second.twin[-1]).all())
    True
    """
    rng = np.random.default_rng(random_state)
    if walk is None:
        draw, period, aspect = _walkers.draw_walker, rng.uniform(22, 30), _walkers.WIDTH
    else:
        recorded = RecordedWalk(walk)
        draw, period, aspect = recorded.draw, recorded.period, recorded.aspect
    height = rng.uniform(70, 88)
    boxes, trunk, n_alone = _routes(np.array([aspect * height, height]), period, rng)
    phases = rng.uniform(0, 4 * np.pi) + 2 * np.pi * np.arange(len(boxes))[:, None] / period + (0, np.pi / 2)
    target, twin = (0, 1) if ahead else (1, 0)
    boxes[:n_alone, twin] = np.nan
    facing = rng.choice([-1, 1])
    if facing < 0:
        boxes[..., 0] = _SIZE[0] - boxes[..., 0] - boxes[..., 2]
        trunk = _SIZE[0] - trunk[1], _SIZE[0] - trunk[0]
    outfit = _walkers.make_outfit(int(rng.integers(12)), rng)
    park, tree = _scenery.park(_SIZE, rng), _scenery.tree(_SIZE, trunk, rng)
    frames = _Frames(park, tree, draw, boxes, phases, facing, outfit)
    footage = Footage(frames, _FRAME_RATE, range(len(boxes)))
    return TwinClip(footage, boxes[:, target], "person", twin=boxes[:, twin])


def _routes(size: np.ndarray, period: float, rng: np.random.Generator) -> tuple[np.ndarray, tuple, int]:
    """Return the boxes ``(n, 2, 4)`` ahead and behind, the trunk's columns and the first hidden frame."""
    width, height = size
    speed = _STRIDE_LENGTH * height / period
    n_clear, n_hidden = _FRAME_RATE * rng.uniform((2.6, 0.5), (3.2, 1.0))
    offset = size * rng.uniform((0.5, -0.05), (0.6, 0.05))
    n_alone = math.ceil(n_clear + (width + 2 * _MARGIN) / speed)
    # Distances are from the first box's left edge.
    left = math.ceil(speed * n_clear + width + _MARGIN)
    right = math.ceil(speed * (n_alone + n_hidden) + offset[0] + width + _MARGIN)
    times = np.arange(math.ceil((right + _MARGIN + offset[0]) / speed) + _FRAME_RATE + 1)
    start = int(_SIZE[0] - speed * times[-1] - width - offset[0]) // 2
    steady = np.column_stack(np.broadcast_arrays(start + speed * times, 0.8 * _SIZE[1] - height, *size))
    parting = np.clip((times - n_alone) / n_hidden, 0, 1)[:, None] * (*offset, 0, 0)
    return np.stack([steady + parting, steady - parting], axis=1), (start + left, start + right), n_alone


@dataclass(frozen=True, eq=False)
class _Frames:
    """Draws a frame by its number: a task's clips would take gigabytes as arrays."""

    park: np.ndarray
    tree: np.ndarray
    draw: Callable[..., None]
    boxes: np.ndarray
    phases: np.ndarray
    facing: float
    outfit: _walkers.Outfit

    def __getitem__(self, number: int) -> np.ndarray:
        frame = self.park.copy()
        for box, phase in zip(self.boxes[number], self.phases[number], strict=True):
            if np.isfinite(box).all():
                self.draw(frame, box, phase, self.facing, self.outfit)
        _scenery.lay_over(frame[None], self.tree)
        _scenery.add_sensor_noise(frame[None], np.random.default_rng(number))
        return frame
