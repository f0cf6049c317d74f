"""Generated clips with true boxes, so that tests, examples and the demo need no data.

Equal arguments give equal pixels. Frames are uint8 BGR, and sizes are ``(width, height)``.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from ..geometry import box_to_window, crop, intersection
from . import _heads, _scenery, _walkers

_PAN_RANGE, _TILT_RANGE = 50.0, 24.0
_FRONTAL_DEGREES = 15.0


@dataclass(frozen=True, eq=False)
class Scene:
    """A clip and the truth about it. Scenes of several people have an axis for them after the frames'.

    Attributes
    ----------
    frames : ndarray of shape (n_frames, height, width, 3)
    boxes : ndarray of shape (n_frames, 4) or (n_frames, n_people, 4)
        ``(x, y, w, h)``, also while hidden; NaN once the target is gone.
    visibility : ndarray of shape (n_frames,) or (n_frames, n_people)
        The share of each box that is in the frame with nothing in front of it.
    detections : list of ndarray of shape (n, 5), or None
        For several people: each frame's ``x, y, w, h, score`` from an imperfect detector.
    """

    frames: np.ndarray
    boxes: np.ndarray
    visibility: np.ndarray
    detections: list[np.ndarray] | None = None
    frame_rate: float = 25.0


@dataclass(frozen=True, eq=False)
class FaceCrops:
    """Square face crops in time order, with a label of each kind for each.

    Attributes
    ----------
    images : ndarray of shape (n, size, size, 3)
    subject, session : ndarray of shape (n,)
    sequence : ndarray of shape (n,)
        The clip's number: there is one for each subject in each session.
    pose : ndarray of shape (n,)
        0 within 15 degrees of frontal, else 1 left, 2 right, 3 up or 4 down.
    """

    images: np.ndarray
    subject: np.ndarray
    session: np.ndarray
    sequence: np.ndarray
    pose: np.ndarray


def make_moving_target(
    n_frames: int = 100,
    *,
    pillar: tuple[int, int] | None = None,
    removed_at: int | None = None,
    random_state: int = 0,
) -> Scene:
    """A textured 40x40 square moving right at 2 pixels a frame from (20, 100), in a 320x240 frame.

    Parameters
    ----------
    n_frames : int, default=100
        The square turns round at the frame's edges.
    pillar : (left, right), optional
        Columns to hide.
    removed_at : int, optional
        The first frame without the square.
    random_state : int, default=0

    Returns
    -------
    Scene
    """
    rng, size = np.random.default_rng(random_state), (320, 240)
    frames = np.repeat(_scenery.texture(size, (120, 125, 115), 22, rng)[None], n_frames, axis=0)
    target = _scenery.texture((40, 40), (70, 110, 190), 45, rng)
    lefts = 280 - np.abs((20 + 2 * np.arange(n_frames)) % 560 - 280)
    boxes = _boxes(lefts, 100, 40, 40)
    for frame, left in zip(frames[:removed_at], lefts, strict=False):
        frame[100:140, left : left + 40] = target
    if pillar is not None:
        frames[:, :, slice(*pillar)] = _scenery.texture(size, (110, 85, 60), 14, rng)[:, slice(*pillar)]
    visibility = _visibility(boxes, size, pillar)
    if removed_at is not None:
        boxes[removed_at:], visibility[removed_at:] = np.nan, 0
    _scenery.add_sensor_noise(frames, rng)
    return Scene(frames, boxes, visibility)


def make_walker(
    n_frames: int = 150,
    *,
    period: float = 24.6,
    tree: bool = True,
    size: tuple[int, int] = (480, 270),
    random_state: int = 0,
) -> Scene:
    """Someone crossing a park from left to right.

    Parameters
    ----------
    n_frames : int, default=150
        They take 150 to cross.
    period : float, default=24.6
        The frames of a stride, which is two steps.
    tree : bool, default=True
        With it, the first 58 frames are clear, and its trunk then hides them wholly for about a second.
    size : (width, height), optional
    random_state : int, default=0

    Returns
    -------
    Scene

    Examples
    --------
    >>> make_walker(10).frames.shape
    (10, 270, 480, 3)
    """
    rng, (width, height) = np.random.default_rng(random_state), size
    frames = np.repeat(_scenery.park(size, rng)[None], n_frames, axis=0)
    tall, times = 0.2 * width, np.arange(n_frames)
    boxes = _boxes(width * (0.03 + 0.0057 * times), 0.8 * height - tall, _walkers.WIDTH * tall, tall)
    outfit = _walkers.make_outfit(0, rng)
    for frame, box, time in zip(frames, boxes, times, strict=True):
        _walkers.draw_walker(frame, box, 2 * np.pi * time / period, 1, outfit)
    trunk = (round(0.445 * width), round(0.665 * width)) if tree else None
    if trunk is not None:
        _scenery.lay_over(frames, _scenery.tree(size, trunk, rng))
    _scenery.add_sensor_noise(frames, rng)
    return Scene(frames, boxes, _visibility(boxes, size, trunk))


def make_crossing(
    n_people: int = 4,
    n_frames: int = 120,
    *,
    turn_back: bool = False,
    size: tuple[int, int] = (480, 270),
    random_state: int = 0,
) -> Scene:
    """People walking from both sides of a park to the other, with noisy detections.

    Person 0 wears red and is nearest the camera; person 1 wears blue, and is behind them half way through the
    clip (for 15 of 120 frames). The detector misses one box in twenty and anyone half hidden, and now and
    then sees someone who is not there.

    Parameters
    ----------
    n_people : int, default=4
    n_frames : int, default=120
    turn_back : bool, default=False
        Whether everyone turns round half way.
    size : (width, height), optional
    random_state : int, default=0

    Returns
    -------
    Scene
    """
    rng = np.random.default_rng(random_state)
    frames = np.repeat(_scenery.park(size, rng)[None], n_frames, axis=0)
    boxes = np.stack([_route(k, n_people, n_frames, turn_back, size, rng) for k in range(n_people)], axis=1)
    visibility = _visibility(boxes, size, None)
    for person in reversed(range(n_people)):
        outfit, route = _walkers.make_outfit(person, rng), boxes[:, person]
        steps = np.diff(route[:, 0], prepend=route[0, 0] - (-1) ** person)
        phases = rng.uniform(0, 2 * np.pi) + 2 * np.pi * np.cumsum(np.abs(steps)) / (0.7 * route[0, 3])
        for frame, box, phase, step in zip(frames, route, phases, steps, strict=True):
            _walkers.draw_walker(frame, box, phase, np.copysign(1, step), outfit)
        covered = intersection(route[:, None], boxes[:, :person]).sum(axis=1) / route[0, 2:].prod()
        visibility[:, person] = np.maximum(visibility[:, person] - covered, 0)
    _scenery.add_sensor_noise(frames, rng)
    detections = [_detect(*truth, size, rng) for truth in zip(boxes, visibility, strict=True)]
    return Scene(frames, boxes, visibility, detections)


def make_face_clip(
    person: int = 0, n_frames: int = 75, *, size: tuple[int, int] = (320, 240), random_state: int = 0
) -> Scene:
    """A cartoon person moving about a room and turning their head, starting face on.

    Parameters
    ----------
    person : int, default=0
        It settles their looks, here and in `make_faces`.
    n_frames : int, default=75
    size : (width, height), optional
    random_state : int, default=0
        It settles the room, the light and the movement.

    Returns
    -------
    Scene
    """
    rng, (width, height) = np.random.default_rng([person, random_state]), size
    frames = np.repeat(_scenery.room(size, rng)[None], n_frames, axis=0)
    tall = height * (0.42 + 0.03 * _sway(n_frames, 110, rng))
    wide = _heads.ASPECT * tall
    x, y = width * (0.5 + 0.2 * _sway(n_frames, 130, rng)), height * (0.54 + 0.03 * _sway(n_frames, 70, rng))
    boxes = _boxes(x - wide / 2, y - tall / 2, wide, tall)
    head, light = _heads.Head(person), rng.uniform(-1, 1)
    for frame, box, (pan, tilt) in zip(frames, boxes, _head_turns(n_frames, rng), strict=True):
        head.draw(frame, box, pan, tilt, light)
    _scenery.add_sensor_noise(frames, rng)
    return Scene(frames, boxes, _visibility(boxes, size, None))


def make_faces(
    n_people: int = 6, n_frames: int = 60, *, n_sessions: int = 2, size: int = 48, random_state: int = 0
) -> FaceCrops:
    """Crops of cartoon people turning their heads, under changing light.

    Parameters
    ----------
    n_people : int, default=6
    n_frames : int, default=60
        Of each person in each session.
    n_sessions : int, default=2
    size : int, default=48
        A crop's side.
    random_state : int, default=0

    Returns
    -------
    FaceCrops

    Examples
    --------
    >>> make_faces(n_people=2, n_frames=5).images.shape
    (20, 48, 48, 3)
    """
    images, labels = [], []
    for clip, (person, session) in enumerate(np.ndindex(n_people, n_sessions)):
        rng = np.random.default_rng([person, session, random_state])
        head, wall, light = _heads.Head(person), _scenery.room((96, 96), rng), rng.uniform(-1, 1)
        box = np.array([48 - 32 * _heads.ASPECT, 16, 64 * _heads.ASPECT, 64])
        for pan, tilt in _head_turns(n_frames, rng):
            frame = cv2.blur(wall, (9, 9))
            head.draw(frame, box, pan, tilt, light)
            window = box_to_window((16, 16, 64, 64)) + rng.normal(0, (0.7, 0.7, 0.7, 0.7, 1))
            images.append(crop(frame, window, (size, size)))
            labels.append((person, session, clip, _pose(pan, tilt)))
    crops = np.array(images)
    _scenery.add_sensor_noise(crops, np.random.default_rng(random_state))
    return FaceCrops(crops, *np.array(labels).T)


def _boxes(*columns: np.ndarray | float) -> np.ndarray:
    return np.column_stack(np.broadcast_arrays(*columns)).astype(float)


def _visibility(boxes: np.ndarray, size: tuple[int, int], hidden: tuple[int, int] | None) -> np.ndarray:
    seen = intersection(boxes, (0, 0, *size))
    if hidden is not None:
        seen -= intersection(boxes, (hidden[0], 0, hidden[1] - hidden[0], size[1]))
    return np.clip(seen / (boxes[..., 2] * boxes[..., 3]), 0, 1).round(9)


def _route(
    person: int,
    n_people: int,
    n_frames: int,
    turn_back: bool,
    size: tuple[int, int],
    rng: np.random.Generator,
) -> np.ndarray:
    """Return one walker's boxes. Each pair starts nearer the middle than the last, and meets off centre."""
    distance = person / max(n_people, 4)
    tall, feet = size[1] * (0.36 - 0.13 * distance), size[1] * (0.9 - 0.26 * distance)
    progress = np.linspace(-1, 1, n_frames)
    progress = -np.abs(progress) if turn_back else progress
    reach = 0.33 if person < 2 else rng.uniform(0.2, 0.26)
    midway = 0.5 if person < 2 else 0.5 - (-1) ** (person // 2 + person) * rng.uniform(0.1, 0.16)
    centres = size[0] * (midway + (-1) ** person * reach * progress)
    return _boxes(centres - _walkers.WIDTH * tall / 2, feet - tall, _walkers.WIDTH * tall, tall)


def _detect(
    boxes: np.ndarray, visibility: np.ndarray, size: tuple[int, int], rng: np.random.Generator
) -> np.ndarray:
    seen = boxes[(visibility > 0.5) & (rng.random(len(boxes)) > 0.05)]
    noisy = seen + rng.normal(0, 0.03, seen.shape) * np.tile(seen[:, 2:], 2)
    found = np.column_stack([noisy, rng.uniform(0.8, 1, len(seen))])
    if rng.random() < 0.05:
        corner = rng.uniform(0, np.subtract(size, boxes[0, 2:]))
        found = np.vstack([found, [*corner, *boxes[0, 2:], rng.uniform(0.3, 0.6)]])
    return rng.permutation(found)


def _sway(n_frames: int, period: float, rng: np.random.Generator) -> np.ndarray:
    """Return a sine wave from 0, of about `period` frames and either sign."""
    return rng.choice([-1, 1]) * np.sin(2 * np.pi * np.arange(n_frames) / (period * rng.uniform(0.9, 1.1)))


def _head_turns(n_frames: int, rng: np.random.Generator) -> np.ndarray:
    """Return pan and tilt ``(n_frames, 2)`` in degrees; the head nods most while it faces the camera."""
    turn = _sway(n_frames, 54, rng) ** 3
    return np.column_stack([_PAN_RANGE * turn, _TILT_RANGE * _sway(n_frames, 21, rng) * (1 - np.abs(turn))])


def _pose(pan: float, tilt: float) -> int:
    return int(np.argmax([_FRONTAL_DEGREES, -pan, pan, tilt, -tilt]))
