import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import multivariate_normal
from sklearn.decomposition import PCA
from sklearn.exceptions import NotFittedError
from sklearn.utils.estimator_checks import parametrize_with_checks

from skappear import IncrementalSubspace
from skappear.manifold import Subspaces


def low_rank(n, d, rank, seed=0):
    rng = np.random.default_rng(seed)
    return rng.normal(size=(n, rank)) @ rng.normal(size=(rank, d)) + rng.normal(size=d)


def covariance(model):
    return model.components_.T * model.explained_variance_ @ model.components_


@parametrize_with_checks([IncrementalSubspace()])
def test_estimator_checks(estimator, check):
    check(estimator)


def test_single_rows_from_the_first_on_match_batch_pca():
    X = low_rank(50, 361, 3)
    X[1], X[20] = X[0], X[19]
    model = IncrementalSubspace(n_components=10)
    for row in X:
        model.partial_fit(row[None])
        assert_allclose(model.components_ @ model.components_.T, np.eye(10), atol=1e-12)
        assert np.isfinite(model.score_samples(X)).all()
    pca = PCA(3).fit(X)
    assert_allclose(model.mean_, pca.mean_, atol=1e-8)
    assert_allclose(model.components_[:3], pca.components_, atol=1e-8)
    assert_allclose(model.explained_variance_, [*pca.explained_variance_ * 49 / 50, *[0] * 7], atol=1e-8)
    assert_allclose(model.inverse_transform(model.transform(X)), X, atol=1e-8)


@given(
    n=st.integers(2, 30),
    d=st.integers(2, 12),
    rank=st.integers(1, 6),
    forgetting=st.sampled_from([0, 0.01, 0.3]),
    scale=st.sampled_from([1e-12, 1, 1e12]),
)
def test_weights_and_forgetting_give_the_weighted_covariance(n, d, rank, forgetting, scale):
    X = low_rank(n, d, rank) * scale
    weights = np.random.default_rng(n).uniform(0.1, 3, n)
    model = IncrementalSubspace(6, forgetting=forgetting).fit(X, sample_weight=weights)
    remembered = weights * (1 - forgetting) ** np.arange(n)[::-1]
    assert_allclose(model.mean_, np.average(X, axis=0, weights=remembered), atol=1e-10 * scale)
    assert_allclose(covariance(model), np.cov(X.T, aweights=remembered, bias=True), atol=1e-10 * scale**2)


def test_likelihood_is_the_gaussian_of_probabilistic_pca():
    X = np.random.default_rng(0).normal(size=(200, 8)) * np.arange(1, 9)
    model = IncrementalSubspace(3, n_spare=5).fit(X)
    values, vectors = np.linalg.eigh(np.cov(X.T, bias=True))
    values[:5] = values[:5].mean()
    expected = multivariate_normal(X.mean(axis=0), vectors * values @ vectors.T).logpdf(X)
    assert model.noise_variance_ == pytest.approx(values[0])
    assert_allclose(model.score_samples(X), expected)


def test_spare_components_bring_the_subspace_closer_to_batch_pca():
    X = np.random.default_rng(0).normal(size=(300, 60)) / np.arange(1, 61) ** 0.3

    def residue(model):
        return np.mean((model.inverse_transform(model.fit_transform(X)) - X) ** 2)

    assert residue(PCA(5)) < residue(IncrementalSubspace(5)) < residue(IncrementalSubspace(5, n_spare=0))


@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float64, 1e-11), (np.float32, 1e-4)])
@pytest.mark.parametrize("forgetting", [0, 0.02])
def test_components_stay_orthonormal_over_100_000_updates(dtype, tolerance, forgetting):
    X = np.random.default_rng(0).normal(size=(100_000, 1, 20)) / np.arange(1, 21)
    subspaces, weight = Subspaces.empty(1, 5, 20, dtype), np.ones(1)
    for row in X.astype(dtype):
        subspaces.update(row, weight, forgetting)
    assert_allclose(subspaces.components[0] @ subspaces.components[0].T, np.eye(5), atol=tolerance)


def test_a_stream_leaves_the_size_flat_and_the_input_untouched():
    X = np.random.default_rng(0).normal(size=(5000, 40))
    original = X.copy()
    model = IncrementalSubspace().partial_fit(X[:1])
    size = len(pickle.dumps(model))
    for row in X:
        model.partial_fit(row[None])
    assert len(pickle.dumps(model)) <= size + 8
    assert_array_equal(X, original)


def test_forgetting_lets_a_new_look_displace_an_old_one():
    old, new = low_rank(1000, 50, 3, seed=1), low_rank(200, 50, 3, seed=2)

    def error(forgetting):
        model = IncrementalSubspace(3, forgetting=forgetting).fit(old).partial_fit(new)
        return np.mean((model.inverse_transform(model.transform(new)) - new) ** 2)

    assert error(0.05) < 1e-3 < 1 < error(0)


@pytest.mark.parametrize(
    ("rows", "weights", "message"),
    [
        ([[0, 0, 0], [0, np.nan, 0]], None, "NaN"),
        ([[0, 0, 0], [0, np.inf, 0]], None, "infinity"),
        ([[0, 0, 0], [0, 1e200, 0]], None, "too large"),
        ([0, 0, 0], None, "Reshape"),
        ([[0, 0, 0], [1, 1, 1]], [1, -1], "not negative"),
        ([[0, 0, 0], [1, 1, 1]], [1], "each of the 2 rows"),
    ],
)
def test_a_failed_update_changes_nothing(rows, weights, message):
    fresh, fitted = IncrementalSubspace(), IncrementalSubspace().fit(np.eye(3))
    for model in fresh, fitted:
        before = pickle.dumps(model)
        with pytest.raises(ValueError, match=message):
            model.partial_fit(np.array(rows, dtype=float), sample_weight=weights)
        assert pickle.dumps(model) == before
    with pytest.raises(NotFittedError):
        fresh.transform(np.eye(3))


def test_the_layout_and_type_of_the_rows_do_not_matter():
    X = np.random.default_rng(0).integers(0, 256, (20, 6)).astype(float)
    read_only = X.copy()
    read_only.flags.writeable = False
    expected = IncrementalSubspace(3).fit(X).components_
    for rows in (
        X.tolist(),
        X.astype(np.uint8),
        X.astype(np.float32),
        X.astype(">f8"),
        X.T.copy().T,
        read_only,
    ):
        assert_array_equal(IncrementalSubspace(3).fit(rows[:5]).partial_fit(rows[5:]).components_, expected)


def test_merging_two_subspaces_equals_learning_both_groups():
    X = low_rank(30, 20, 4)
    merged, whole = Subspaces.from_groups([X[:10], X[10:]], 6), Subspaces.from_groups([X], 6)
    merged.merge(0, 1)
    assert merged.counts == pytest.approx([0, 30])
    assert_allclose(merged.means[1], whole.means[0])
    assert_allclose(merged.variances[1], whole.variances[0])
    assert_allclose(merged.total_variances[1], whole.total_variances[0])
