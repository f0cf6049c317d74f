"""Workloads for the speed task. Each prepares and warms up untimed, then yields the calls to time."""

import copy
import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import cv2
import numpy as np

from skappear import AppearanceFeatures, OnlinePoseManifold
from skappear.datasets import make_crossing, make_faces, make_walker
from skappear.dynamics import Basis, minimal_gain
from skappear.geometry import to_grey

from ._task import tell
from .tasks import CropClassifier, Crops

Calls = Iterator[Callable[[], Any]]

_WARM_UP = 20
_NOISE = 0.05
_TILE, _TILES_ACROSS = (384, 216), 5


def subspace_updates(estimator: Any, n_copies: int = 1) -> Calls:
    """Learn one row of 19x19 pixels, in each of `n_copies` of `estimator`."""
    rows = _pixel_rows(make_faces(1, 500, n_sessions=1).images)
    models = [copy.deepcopy(estimator).partial_fit(rows[:_WARM_UP]) for _ in range(n_copies)]

    def learn(row: np.ndarray) -> None:
        for model in models:
            model.partial_fit(row)

    learn(rows[:1])
    yield from (partial(learn, row) for row in rows[_WARM_UP:, None])


def manifold_updates() -> Calls:
    """Learn one row of 19x19 pixels in five poses of ten components, four of them by synthesis."""
    others = make_faces(8, 60, n_sessions=1, random_state=1)
    generic = OnlinePoseManifold(n_poses=5, n_components=10)
    prior = generic.fit(_pixel_rows(others.images), others.pose, subject=others.subject).to_prior()
    yield from subspace_updates(OnlinePoseManifold(n_components=10, prior=prior))


def convex_programs(n_samples: int, solver: str, n_problems: int = 3) -> Calls:
    """Find the least gain that explains a noisy gait with a start-up transient."""

    def solve(seed: int, length: int) -> float:
        rng, times = np.random.default_rng(seed), np.arange(length)
        design = Basis(length, frequency=rng.uniform(0.31, 0.45), harmonics=(1, 2)).responses(times)
        outputs = design @ rng.normal(size=design.shape[1]) + 0.9**times + rng.normal(0, _NOISE, length)
        return float(
            minimal_gain(outputs, design, rho=10 ** (1 / length), noise_bound=2 * _NOISE, solver=solver).gain
        )

    solve(0, _WARM_UP)
    yield from (partial(solve, seed, n_samples) for seed in range(n_problems))


def one_target_updates(tracker: Any, size: tuple[int, int], zoom: int = 1) -> Calls:
    """Follow a visible walker through frames of `size`, enlarged `zoom` times."""
    scene = make_walker(tree=False, size=size)
    frames = (cv2.resize(frame, None, fx=zoom, fy=zoom) for frame in scene.frames)
    tell(tracker, target="person").fit(next(frames), tuple((zoom * scene.boxes[0]).tolist()))
    yield from _after_warm_up(partial(tracker.update, frame) for frame in frames)


def many_people_updates(tracker: Any, n_groups: int) -> Calls:
    """Follow groups of five who cross each other's paths, with detections given.

    Each group has a tile of the frame to itself, so that ten groups are no more crowded than one.
    """
    scenes = [make_crossing(5, size=_TILE, random_state=seed) for seed in range(n_groups)]
    (width, height), n_rows = _TILE, max(2, math.ceil(n_groups / _TILES_ACROSS))

    def assemble(index: int) -> tuple[np.ndarray, np.ndarray]:
        frame, boxes = np.zeros((n_rows * height, _TILES_ACROSS * width, 3), np.uint8), []
        for tile, scene in enumerate(scenes):
            left, top = tile % _TILES_ACROSS * width, tile // _TILES_ACROSS * height
            frame[top : top + height, left : left + width] = scene.frames[index]
            boxes.append(np.add((scene.detections or [])[index], (left, top, 0, 0, 0)))
        return frame, np.vstack(boxes)

    yield from _after_warm_up(partial(tracker.update, *assemble(k)) for k in range(len(scenes[0].frames)))


def recognitions(model: Any, n_people: int, n_frames: int) -> Calls:
    """Name one 64x64 crop, features included, with `n_people` enrolled from `n_frames` each."""
    enrolled, tested = (
        make_faces(n_people, n_frames, n_sessions=1, size=64),
        make_faces(5, 30, size=64, random_state=1),
    )
    crops = Crops(
        np.array([to_grey(image) for image in enrolled.images]), enrolled.subject, enrolled.sequence
    )
    answer = CropClassifier(model, None).enrol(crops).live()
    yield from _after_warm_up(partial(answer, to_grey(image)) for image in tested.images)


def _after_warm_up(calls: Calls) -> Calls:
    for _ in range(_WARM_UP):
        next(calls)()
    return calls


def _pixel_rows(crops: np.ndarray) -> np.ndarray:
    return AppearanceFeatures(recipe="pixels-1").fit_transform(crops).astype(float)
