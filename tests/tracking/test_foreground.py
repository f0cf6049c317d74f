"""What one target's background subtraction says of a box."""

import numpy as np
import pytest

from skappear.tracking._scene import Camera
from skappear.tracking.dense._foreground import Foreground

RANDOM = np.random.default_rng(0)
WORLD = np.kron(RANDOM.integers(0, 256, (18, 80, 3), dtype=np.uint8), np.ones((8, 8, 1), np.uint8))
POST = np.kron(RANDOM.integers(0, 256, (36, 5, 3), dtype=np.uint8), np.ones((4, 4, 1), np.uint8))


def window(x, y):
    return np.array([x + 8, y + 8, 16, 16, 0.0])


def watched(n_frames, squares, pan=0):
    """Return the model and the last scene. The first square is the target."""
    camera, model = Camera(25), None
    for index in range(n_frames):
        frame = WORLD[:, pan * index :][:, :192].copy()
        for x, y in squares(index):
            frame[y : y + 16, x : x + 16] = (20, 20, 230)
        frame[:, 170:190] = POST
        scene, target = camera.see(frame), window(*squares(index)[0])
        model = model or Foreground(scene, target, is_used=True)
        model.watch(scene)
        model.learn(scene, target, 1.0)
    return model, scene


@pytest.mark.parametrize("pan", [0, 3], ids=["still camera", "panning camera"])
def test_what_is_fixed_in_the_picture_is_known_to_be_empty(pan):
    model, scene = watched(40, lambda index: [(10 + 3 * index, 60)], pan)
    assert model.movement(scene, window(127, 60)) == 0
    assert model.movement(scene, window(172, 60)) < -2


def test_a_target_that_stops_is_not_absorbed():
    model, scene = watched(200, lambda index: [(10 + 3 * min(index, 20), 60)])
    assert model.movement(scene, window(70, 60)) == 0
