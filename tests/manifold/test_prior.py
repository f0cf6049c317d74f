import copy
import dataclasses
import pickle

import numpy as np
import pytest
from sklearn.base import clone

from skappear import AppearanceFeatures, IncrementalSubspace, OnlinePoseManifold, PosePrior, load, save
from skappear.io import ModelFileError, write_archive
from skappear.manifold import face_prior

HOW_TO_FIT = r"to_prior\(\)"


def test_a_prior_is_an_immutable_value(prior, film):
    before = pickle.loads(pickle.dumps(prior))
    OnlinePoseManifold(prior=prior).fit(film(99, [0, 1, 2]))
    assert prior == before
    assert hash(prior) == hash(before)
    assert clone(prior) is copy.deepcopy(prior) is prior
    with pytest.raises(dataclasses.FrozenInstanceError):
        prior.recipe = "other"
    with pytest.raises(ValueError, match="read-only"):
        before.subspaces.means[0] = 0


def test_it_does_not_follow_the_manifold_that_made_it(film):
    manifold = OnlinePoseManifold().partial_fit(film(0, [0] * 5))
    prior = manifold.to_prior()
    assert prior == manifold.to_prior() != manifold.partial_fit(film(1, [0])).to_prior()


def test_it_survives_a_file(prior, tmp_path):
    prior.write(tmp_path / "prior.npz")
    assert PosePrior.read(tmp_path / "prior.npz") == prior
    write_archive(tmp_path / "other.npz", {}, {})
    with pytest.raises(ModelFileError):
        PosePrior.read(tmp_path / "other.npz")


def test_saved_models_go_on_learning(prior, film, tmp_path):
    X = film(99, [0, 1, 2, 0])
    for model in IncrementalSubspace(), OnlinePoseManifold(), OnlinePoseManifold(prior=prior):
        save(model.partial_fit(X[:2]), tmp_path / "model.npz")
        assert load(tmp_path / "model.npz").partial_fit(X[2:]).score(X) == model.partial_fit(X[2:]).score(X)


def test_arrays_that_disagree_are_refused(prior):
    with pytest.raises(ValueError, match="disagree"):
        dataclasses.replace(prior, exemplars=prior.exemplars[..., 1:])
    with pytest.raises(ValueError, match="disagree"):
        dataclasses.replace(prior.subspaces, counts=np.ones(1))


def test_other_features_are_an_error_that_says_how_to_fit_one(prior, film):
    X = film(99, [0, 1])
    for own_prior, rows in (prior, X[:, 1:]), (prior, 255 * X), ("face", X):
        with pytest.raises(ValueError, match=HOW_TO_FIT):
            OnlinePoseManifold(prior=own_prior).partial_fit(rows)
    with pytest.raises(ValueError, match=HOW_TO_FIT):
        dataclasses.replace(prior, recipe="mine-1").check_features(X, "mine-2")
    with pytest.raises(ValueError, match=HOW_TO_FIT):
        face_prior("mine-1")


def test_face_means_the_shipped_prior_for_the_features_at_hand():
    crops = np.random.default_rng(0).integers(0, 256, (6, 32, 32), np.uint8)
    for features in AppearanceFeatures(), AppearanceFeatures("pixels-1"):
        X = features.fit_transform(crops)
        assert OnlinePoseManifold(prior="face").partial_fit(X).prior_ is face_prior(features.recipe)
        assert OnlinePoseManifold(prior="face").fit(X).to_prior().recipe == features.recipe


@pytest.mark.parametrize("width", [361, 1536])
def test_other_rows_of_a_recipes_width_get_no_face_prior(width):
    with pytest.raises(ValueError, match="straight from AppearanceFeatures"):
        OnlinePoseManifold(prior="face").fit(np.random.default_rng(0).normal(size=(5, width)) / 9)
