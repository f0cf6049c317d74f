import numpy as np
import pytest

from skappear import OnlinePoseManifold

N_FEATURES = 60


@pytest.fixture(scope="session")
def film():
    """Return a function from a person and a list of poses (0 to 2) to noisy rows.

    People differ along two traits, whose look depends on the pose, as synthesis assumes.
    """
    world = np.random.default_rng(0)
    centres, traits = 3 * world.normal(size=(3, N_FEATURES)), world.normal(size=(3, N_FEATURES, 2))

    def film(person, poses):
        rng = np.random.default_rng(person)
        looks = centres + traits @ rng.normal(size=2)
        return looks[poses] + 0.2 * rng.normal(size=(len(poses), N_FEATURES))

    return film


@pytest.fixture(scope="session")
def prior(film):
    poses = np.repeat([0, 1, 2], 6)
    X = np.concatenate([film(person, poses) for person in range(12)])
    labels = np.array(["front", "left", "right"])[np.tile(poses, 12)]
    return OnlinePoseManifold().fit(X, labels, subject=np.repeat(range(12), 18)).to_prior()
