import numpy as np
import pytest
import sklearn
from numpy.testing import assert_allclose
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA, IncrementalPCA
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import FunctionTransformer, StandardScaler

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


def test_a_plain_pipeline_scores_a_sequence_with_routing_off():
    faces = make_faces(3, 20)
    pipeline = make_pipeline(AppearanceFeatures(), ManifoldRecognizer()).fit(faces.images, faces.subject)
    expected = np.mean(pipeline.predict(faces.images, sequence=0 * faces.sequence) == faces.subject)
    assert pipeline.score(faces.images, faces.subject, sequence=0 * faces.sequence) == expected
    assert expected < pipeline.score(faces.images, faces.subject)


def test_a_scaler_learns_from_every_call():
    rows = np.random.default_rng(0).normal(size=(20, 6))
    pipeline = make_streaming_pipeline(StandardScaler(), ManifoldRecognizer())
    for row in rows:
        pipeline.partial_fit(row[None], ["ada"])
    assert_allclose(pipeline[0].var_, rows.var(axis=0))


def test_steps_within_a_union_or_a_pipeline_learn_or_are_refused():
    rows, scaler = np.random.default_rng(0).normal(size=(20, 6)), StandardScaler()
    union = make_union(make_pipeline(FunctionTransformer(np.abs), scaler), "passthrough")
    pipeline = make_streaming_pipeline(union, ManifoldRecognizer())
    for row in rows:
        pipeline.partial_fit(row[None], ["ada"])
    assert_allclose(scaler.var_, np.abs(rows).var(axis=0))
    inner = IncrementalPCA(2)
    for step in make_union(inner), make_pipeline(inner), make_column_transformer((inner, [0, 1, 2])):
        with pytest.raises(ValueError, match="FrozenEstimator"):
            make_streaming_pipeline(step, ManifoldRecognizer()).partial_fit(rows, [0] * 20)


def test_a_step_that_cannot_follow_a_stream_is_refused_until_frozen():
    rows = np.random.default_rng(0).normal(size=(20, 6))
    for step, X in (IncrementalPCA(2), rows), (PCA(1), rows[:1]):
        with pytest.raises(ValueError, match="FrozenEstimator"):
            make_streaming_pipeline(step, ManifoldRecognizer()).partial_fit(X, [0] * len(X))
    frozen = IncrementalPCA(2).fit(rows)
    make_streaming_pipeline(FrozenEstimator(frozen), ManifoldRecognizer()).partial_fit(rows, [0] * 20)
    assert frozen.n_samples_seen_ == 20


def nested_pipeline(first, *rest):
    return make_pipeline(first, make_pipeline(*rest))


@pytest.mark.parametrize(
    ("make", "method"),
    [
        (make_streaming_pipeline, "fit"),
        (make_streaming_pipeline, "partial_fit"),
        (make_pipeline, "fit"),
        (nested_pipeline, "fit"),
    ],
)
def test_groups_of_columns_outlast_a_scaler(make, method):
    faces = make_faces(2, 6)
    union = make_union(FunctionTransformer(lambda X: np.mean(X, axis=(1, 2))), AppearanceFeatures())
    recognizer = ManifoldRecognizer()
    getattr(make(union, StandardScaler(), recognizer), method)(faces.images, faces.subject)
    assert sorted(len(view.columns) for view in recognizer.views_) == [3, 1536]


@pytest.mark.filterwarnings("error")
def test_a_stream_takes_pandas_output():
    pytest.importorskip("pandas")
    faces = make_faces(2, 10, n_sessions=1)
    pipeline = make_streaming_pipeline(AppearanceFeatures(), ManifoldRecognizer(prior="face"))
    pipeline.set_output(transform="pandas").fit(faces.images, faces.subject)
    assert pipeline.stream().update(faces.images[-1]).nearest == 1
