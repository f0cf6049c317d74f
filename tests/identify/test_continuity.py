from types import SimpleNamespace

import numpy as np
import pytest

from skappear import Identity
from skappear.manifold import face_prior
from skappear.recognition import ContinuousStream

PRIOR = face_prior("pixels-1")
FIRST, SECOND = np.random.default_rng(0).normal(size=(2, PRIOR.n_features))


def labels(said, offsets, prior=PRIOR):
    """The names given at 25 frames a second, when the recogniser has `said` these of the rows."""
    identities = (Identity(name, 0.95, 0, "known" if name else "unknown") for name in said)
    stream = ContinuousStream(
        SimpleNamespace(recognizer=SimpleNamespace(prior_=prior), update=lambda *_: next(identities))
    )
    rows = PRIOR.subspaces.means.mean(axis=0) + np.array(offsets)
    return [stream.update(row, number / 25).label for number, row in enumerate(rows)]


def test_a_name_is_held_through_gradual_change_and_a_ruined_frame():
    offsets = np.linspace(FIRST, SECOND, 100)
    offsets[60] *= -1
    assert labels(["Ada"] * 50 + [None] * 50, offsets) == ["Ada"] * 100


def test_a_stranger_in_the_same_place_does_not_inherit_it():
    assert labels(["Ada"] * 50 + [None] * 20, [FIRST] * 50 + [SECOND] * 20)[54:] == [None] * 16


@pytest.mark.parametrize(("n_named", "seconds_held"), [(10, 0), (40, 4), (500, 10)])
def test_the_hold_is_earned_and_limited(n_named, seconds_held):
    given = labels(["Ada"] * n_named + [None] * 300, [FIRST] * (n_named + 300))
    assert given[n_named:].count("Ada") / 25 == pytest.approx(seconds_held, abs=0.25)


def test_another_name_takes_over_and_inherits_no_hold():
    said = ["Ada"] * 50 + ["Bo"] * 2 + [None] * 5
    assert labels(said, [FIRST] * 57) == said


def test_nothing_is_held_without_a_prior():
    said = ["Ada"] * 50 + [None] * 5
    assert labels(said, [FIRST] * 55, prior=None) == said
