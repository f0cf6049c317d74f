"""Accuracy on one fold of Pointing'04 and on NUAA, a little under what the whole benchmarks give."""

import cv2
import numpy as np
import pytest
from scipy.spatial.distance import cdist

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


@pytest.mark.parametrize("grains_across", [1, 6, 16, 64], ids=["flat", "smooth", "fine", "noise"])
def test_occlusion_weights_halve_the_loss_under_a_cover(fold, grains_across):
    rng, y = np.random.default_rng(0), fold.subject[fold.tested]
    covered, runs = fold.images[fold.tested].copy(), np.arange(len(y)) // 31
    for run in covered.reshape(-1, 31, 64, 64):
        texture = cv2.resize(rng.uniform(0, 255, (grains_across, grains_across)), (64, 64))
        top, left = rng.integers(30, size=2)
        run[:, top : top + 35, left : left + 35] = texture[:35, :35]
    X, model = AppearanceFeatures().transform(covered), enrolled(fold)
    clear, weighted = (model.score(rows, y, sequence=runs) for rows in (fold.rows[fold.tested], X))
    plain = model.set_params(occlusion_weights=False).score(X, y, sequence=runs)
    assert clear - weighted < (clear - plain) / 2


def test_an_embedding_alone_beats_its_nearest_neighbour(fold):
    seen, names = fold.dlib[fold.enrolled], fold.subject[fold.enrolled]
    X, y = fold.dlib[fold.tested], fold.subject[fold.tested]
    model = ManifoldRecognizer().fit(seen, names)
    distances = np.stack([cdist(X, seen[names == name]).min(axis=1) for name in model.classes_], axis=1)
    nearest = model.classes_[distances.reshape(10, 93, 10).cumsum(axis=1).argmin(axis=2).ravel()]
    assert model.score(X, y, sequence=y) >= np.mean(nearest == y)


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
