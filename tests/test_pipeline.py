import pytest
import sklearn

from skappear import AppearanceFeatures, ManifoldRecognizer, make_streaming_pipeline
from skappear.datasets import make_faces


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
