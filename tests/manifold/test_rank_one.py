import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from skappear.manifold._rank_one import rank_one_eigh

# Repeats, zeros and vast ranges are what break secular equation solvers.
magnitudes = st.sampled_from([0.0, 1.0, 1.0 + 1e-14]) | st.floats(-20, 3).map(lambda power: 10**power)
entries = st.tuples(magnitudes, magnitudes, st.sampled_from([-1, 1]))


@settings(max_examples=200)
@given(st.lists(entries, min_size=1, max_size=15).filter(lambda rows: any(z for _, z, _ in rows)))
def test_it_agrees_with_lapack(rows):
    diagonal = np.array(sorted((d for d, _, _ in rows), reverse=True))
    z = np.array([z * sign for _, z, sign in rows])
    matrix = np.diag(diagonal) + np.outer(z, z)
    values, vectors = rank_one_eigh(diagonal, z)
    tolerance = 1e-13 * np.trace(matrix)
    assert_allclose(values, np.linalg.eigvalsh(matrix)[::-1], rtol=0, atol=tolerance)
    assert_allclose(vectors.T * values @ vectors, matrix, rtol=0, atol=tolerance)
    assert_allclose(vectors @ vectors.T, np.eye(len(z)), rtol=0, atol=1e-14)
