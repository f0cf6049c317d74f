"""What was there a moment ago, and was not the target."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from skappear import ManifoldTracker
from skappear.tracking import ContrastAppearance
from skappear.tracking._parts import make_setup
from skappear.tracking._scene import Camera
from skappear.tracking.dense._keyframes import Keyframes, _least_distance

RANDOM = np.random.default_rng(0)
WORLD = cv2.resize(RANDOM.uniform(60, 200, (30, 100, 3)), (800, 240)).astype(np.uint8)
LOOK = np.kron(RANDOM.integers(0, 256, (4, 4, 3), dtype=np.uint8), np.ones((8, 8, 1), np.uint8))


def frame(pan, *corners, zoom=1):
    image = WORLD[:, pan : pan + 320].copy()
    for x, y in corners:
        image[y : y + 32, x : x + 32] = LOOK
    return cv2.resize(image, None, fx=zoom, fy=zoom)


@settings(deadline=None, max_examples=25)
@given(st.integers(0, 2**31), st.integers(1, 5), st.integers(1, 5), st.floats(-3, 3), st.floats(0.5, 2))
def test_the_least_distance_is_that_of_the_best_place_outside_the_target(seed, rows, columns, x, radius):
    random = np.random.default_rng(seed)
    cells, view = random.random((3, 12, 12), np.float32), random.random((3, rows, columns), np.float32)
    weights = np.maximum(random.normal(size=(rows, columns)), 0).astype(np.float32)
    distances = [
        (weights * (cells[:, r : r + rows, c : c + columns] - view) ** 2).sum()
        for r in range(13 - rows)
        for c in range(13 - columns)
        if ((c + columns / 2 - 6 - x) / radius) ** 2 + ((r + rows / 2 - 6 - 1) / 2.2) ** 2 > 1
    ]
    found = _least_distance(cells, view, weights, np.array([x, 1, radius, 2.2]))
    assert found == pytest.approx(min(distances), rel=1e-4)


@pytest.mark.parametrize(("pan", "zoom"), [(0, 1), (5, 1), (5, 6)], ids=["still", "panning", "reduced"])
def test_a_twin_that_was_there_is_less_novel_than_the_target_and_than_one_that_has_just_come(pan, zoom):
    def twin(index):
        return 250 - pan * index, 180

    frames = [frame(pan * index, (60, 40), twin(index), zoom=zoom) for index in range(30)]
    tracker = ManifoldTracker(verifier=None).fit(frames, zoom * np.array([60, 40, 32, 32]))
    appearance = tracker.parts_.appearance
    scene = tracker._camera.see(frame(pan * 30, (60, 40), twin(30), (260, 60), zoom=zoom))
    tracker.engine_.pinned[0].predict(scene)
    target, old, new = (
        appearance.observe(
            scene, appearance.area(scene, zoom * np.array([x + 16, y + 16, 32, 32, 0.0]))
        ).looks
        for x, y in ((60, 40), twin(30), (260, 60))
    )
    assert min(target.novelty, new.novelty) > old.novelty + 0.5
    assert min(target.change, new.change) > old.change + 0.5


def after_standing(weight, **parameters):
    """Return the looks of a target that has stood still, and was learned with `weight` after its start."""
    camera, window = Camera(25), np.array([76.0, 56, 32, 32, 0])
    appearance = ContrastAppearance(**parameters)
    appearance.start(camera.see(frame(0, (60, 40))), window, make_setup("object", 25, 0))
    for _ in range(40):
        scene = camera.see(frame(0, (60, 40)))
        appearance.keyframes_.watch(scene)
        seen = appearance.observe(scene, appearance.area(scene, window))
        appearance.update(scene, seen, window, weight)
    return seen.looks


def test_a_box_that_stands_in_doubt_is_taken_for_part_of_the_scene():
    assert after_standing(0.3).novelty < 0.1 < 1.5 < after_standing(1.0).novelty


def test_with_no_keyframes_only_the_backgrounds_mean_is_compared():
    assert after_standing(0.3, keyframes=False).novelty > 1.5


def test_under_a_pan_only_what_moves_against_both_the_scene_and_the_picture_has_moved():
    camera, keyframes = Camera(25), None
    for index in range(13):
        scene = camera.see(frame(4 * index, (20, 20), (100 + 5 * index, 150)))
        keyframes = keyframes or Keyframes(scene, np.array([116.0, 166, 32, 32, 0]))
        keyframes.carry(scene)
    moved = cv2.resize(keyframes.moved(scene), (320, 240))
    assert moved[154:178, 164:188].mean() > 0.8
    assert moved[24:48, 24:48].mean() < 0.05 and moved[70:130, 20:240].mean() < 0.2


def test_a_keyframe_outlives_the_callers_buffer():
    scene = Camera(25).see(frame(0))
    keyframes, kept = Keyframes(scene, np.array([50.0, 50, 32, 32, 0])), scene.image.copy()
    scene.image[:] = 0
    keyframes.watch(replace(scene, time=0.1))
    assert (keyframes._old.image == kept).all()
