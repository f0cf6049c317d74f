"""Every release must open version-1.npz, and get from it the answers of 0.1.0, which wrote it."""

from pathlib import Path

import numpy as np

import skappear as sk
from skappear._migrations import migrate
from skappear.io import read_archive

MODELS = Path(__file__).with_name("version-1.npz")
# The questions are stored too, since the generators may change.
ANSWERS = Path(__file__).with_name("version-1-answers.npz")


def ask(models, data):
    """Return every model's answers, before and after it learns more."""
    crops, rows, waves, gait = (data[name] for name in ("crops", "rows", "waves", "gait"))
    gallery, pipeline = models["gallery"], models["pipeline"]
    features = gallery.features_.transform(crops)
    # Scoring may improve, so of a recogniser the names and the manifolds are compared, not probabilities.
    answers = {
        "texture": sk.AppearanceFeatures("texture-1").transform(crops[:1]),
        "gallery": [manifold.transform(features) for manifold in gallery.recognizer_.manifolds_],
        "portraits": [gallery.people_[name].images.mean(axis=(1, 2)) for name in gallery.names],
        "pipeline": pipeline.predict(crops),
        "newcomer": pipeline.partial_fit(crops[:4, ::-1], [7] * 4).predict(crops[:4, ::-1]),
        "manifold": models["manifold"].score_samples(rows),
        "manifold, later": models["manifold"].partial_fit(rows).score_samples(rows),
        "dynamics": models["dynamics"].forecast(5),
        "dynamics, later": models["dynamics"].partial_fit(waves).forecast(5),
        "gait": models["gait"].forecast(3),
        "gait, later": models["gait"].partial_fit(gait).forecast(3),
    }
    return {name: np.asarray(answer) for name, answer in answers.items()}


def test_the_answers_are_those_of_the_first_release():
    stored = read_archive(ANSWERS)[1]
    for name, answer in ask(dict(sk.load(MODELS).transformer_list), stored).items():
        np.testing.assert_allclose(answer, stored[f"answer {name}"], rtol=0.01, atol=0.01, err_msg=name)


def test_the_gallery_still_names_faces(model_home):
    gallery, frame = dict(sk.load(MODELS).transformer_list)["gallery"], read_archive(ANSWERS)[1]["frame"]
    assert gallery.names == ["=Bo", "Zoë"]
    assert [gallery.update(frame) for _ in range(15)][-1][0][1].label == "Zoë"


def test_a_pipeline_keeps_the_steps_that_it_had_fitted_as_they_are():
    rows = np.random.default_rng(0).normal(size=(20, 6))
    pipeline = sk.make_streaming_pipeline(reducer := sk.IncrementalSubspace(3), sk.ManifoldRecognizer())
    state = migrate("StreamingPipeline", pipeline.fit(rows, [0] * 20).get_params(deep=False), version=1)
    type(pipeline)(**state).partial_fit(rows, [1] * 20)
    assert reducer.n_samples_seen_ == 20
