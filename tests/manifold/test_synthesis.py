import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.manifold._locally_linear import barycenter_kneighbors_graph

from skappear.manifold import barycentric_weights, synthesize


@given(d=st.integers(1, 30), n_neighbors=st.integers(1, 8), seed=st.integers(0, 100))
def test_weights_are_those_of_locally_linear_embedding(d, n_neighbors, seed):
    X = np.random.default_rng(seed).normal(size=(12, d))
    expected = barycenter_kneighbors_graph(X, n_neighbors).toarray()[:1, 1:]
    assert_allclose(barycentric_weights(X[:1], X[1:], n_neighbors), expected, atol=1e-9)


def test_identical_anchors_share_the_weight():
    assert_allclose(barycentric_weights(np.ones((1, 4)), np.ones((3, 4)), 5), [[1 / 3] * 3])


def test_rows_of_another_length_are_refused():
    with pytest.raises(ValueError, match="one length"):
        barycentric_weights(np.ones((1, 4)), np.ones((3, 5)), 2)


def test_a_blend_of_two_people_is_the_same_blend_in_other_poses():
    exemplars = np.random.default_rng(0).normal(size=(3, 8, 100))
    blend = 0.7 * exemplars[:, 2] + 0.3 * exemplars[:, 5]
    assert_allclose(synthesize(blend[[1]], 1, exemplars, 4), blend, atol=0.02)
