import numpy as np
import pytest
import sklearn
from numpy.testing import assert_allclose
from sklearn.preprocessing import StandardScaler

from skappear import AppearanceFeatures, ManifoldRecognizer, make_streaming_pipeline
from skappear.datasets import make_faces


def test_a_refused_first_call_fits_no_transformer():
    rows = np.random.default_rng(0).normal(size=(20, 6))
    pipeline = make_streaming_pipeline(StandardScaler(), ManifoldRecognizer())
    with pytest.raises(ValueError, match="one value for each"):
        pipeline.partial_fit(rows + 100, ["ada"])
    pipeline.partial_fit(rows, ["ada"] * 20)
    assert_allclose(pipeline[0].mean_, rows.mean(axis=0))


@pytest.mark.parametrize("routing", [False, True])
def test_sequence_reaches_the_last_step_in_fit_and_score(routing):
    faces = make_faces(3, 20)
    pipeline = make_streaming_pipeline(AppearanceFeatures(), ManifoldRecognizer())
    with sklearn.config_context(enable_metadata_routing=routing):
        pipeline.fit(faces.images, faces.subject, sequence=faces.sequence)
        assert pipeline[-1].manifolds_[0].transition_counts_.sum() <= 2 * 19
        # Told that three people are one video, it lags at each change.
        joined = pipeline.score(faces.images, faces.subject, sequence=0 * faces.sequence)
        assert joined < pipeline.score(faces.images, faces.subject, sequence=faces.sequence)
