import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.preprocessing import StandardScaler

from skappear import ManifoldRecognizer, make_streaming_pipeline


def test_a_refused_first_call_fits_no_transformer():
    rows = np.random.default_rng(0).normal(size=(20, 6))
    pipeline = make_streaming_pipeline(StandardScaler(), ManifoldRecognizer())
    with pytest.raises(ValueError, match="one value for each"):
        pipeline.partial_fit(rows + 100, ["ada"])
    pipeline.partial_fit(rows, ["ada"] * 20)
    assert_allclose(pipeline[0].mean_, rows.mean(axis=0))
