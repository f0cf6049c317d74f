"""Accuracy on one fold of Pointing'04 and on NUAA, a little under what the whole benchmarks give."""

import numpy as np
import pytest

from skappear import AppearanceFeatures, ManifoldRecognizer, OnlinePoseManifold
from skappear.datasets import load_nuaa, load_pointing04


@pytest.fixture(scope="module")
def fold(data_home):
    faces = load_pointing04()
    faces.rows, generic = AppearanceFeatures().transform(faces.images), faces.subject % 3 == 0
    manifold = OnlinePoseManifold().fit(
        faces.rows[generic], faces.pose[generic], subject=faces.subject[generic]
    )
    faces.prior = manifold.to_prior()
    faces.enrolled, faces.tested = (~generic & (faces.session == session) for session in (0, 1))
    return faces


def enrolled(fold, chosen=True, **options):
    rows = fold.enrolled & chosen
    return ManifoldRecognizer(**{"prior": fold.prior, **options}).fit(fold.rows[rows], fold.subject[rows])


def test_all_poses(fold):
    model, X, y = enrolled(fold), fold.rows[fold.tested], fold.subject[fold.tested]
    assert model.score(X, y) > 0.93
    assert model.score(X, y, sequence=y) > 0.975


def test_the_prior_and_synthesis_help_frontal_enrolment(fold):
    full, no_synthesis, no_prior = (
        enrolled(fold, fold.pose == 0, **options).score(fold.rows[fold.tested], fold.subject[fold.tested])
        for options in ({}, {"strategy": "nearest"}, {"prior": None})
    )
    assert full > max(0.52, no_synthesis, no_prior + 0.05)


def test_occlusion_weights_help_under_a_cover(fold):
    covered, y = fold.images[fold.tested].copy(), fold.subject[fold.tested]
    covered[:, 10:40, :41] = np.linspace(40, 120, 41) + 30 * np.sin(np.arange(41))
    X = AppearanceFeatures().transform(covered)
    weighted, plain = (enrolled(fold, occlusion_weights=on).score(X, y) for on in (True, False))
    assert weighted > plain + 0.01


def test_strangers(fold):
    model, y = enrolled(fold, fold.subject < 8), fold.subject[fold.tested]
    clips = fold.rows[fold.tested].reshape(10, 93, -1)
    labels = np.array([identity.label for clip in clips for identity in map(model.stream().update, clip)])
    assert np.mean([label is not None for label in labels[y >= 8]]) <= 0.05
    assert np.mean(labels[y < 8] == y[y < 8]) >= 0.75


def test_a_severe_change_of_light(data_home):
    faces = load_nuaa()
    first = np.isin(faces.sequence, faces.sequence[np.unique(faces.subject, return_index=True)[1]])
    rows = AppearanceFeatures().transform(faces.images)
    model = ManifoldRecognizer(prior="face").fit(rows[first], faces.subject[first])
    assert model.score(rows[~first], faces.subject[~first]) > 0.45
