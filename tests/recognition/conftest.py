from types import SimpleNamespace

import pytest

from skappear import AppearanceFeatures
from skappear.datasets import make_faces


@pytest.fixture(scope="session")
def faces():
    """Five drawn people; ``seen[k]`` and ``later[k]`` are person k's rows in two sessions of 60 frames."""
    drawn = make_faces(5, 60, size=64)
    crops = drawn.images.reshape(5, 2, 60, 64, 64, 3)
    rows = AppearanceFeatures().transform(drawn.images).reshape(5, 2, 60, -1)
    return SimpleNamespace(crops=crops, seen=rows[:, 0], later=rows[:, 1], pose=drawn.pose.reshape(5, 2, 60))


@pytest.fixture(scope="session")
def enrol(faces):
    """Enrol some of `faces` into a model, under their numbers."""

    def enrolled(model, people):
        for person in people:
            model.partial_fit(faces.seen[person], [person] * 60)
        return model

    return enrolled
