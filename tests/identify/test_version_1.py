"""Every release must open version-1.npz, and get from it the answers of the release that wrote it.

Running this file writes the model and its answers. That is only for making a new version's file.
"""

from pathlib import Path

import numpy as np
import pytest
from sklearn.manifold import Isomap
from sklearn.pipeline import FeatureUnion, make_pipeline

import skappear as sk
from skappear.datasets import make_face_clip, make_faces
from skappear.io import read_archive, write_archive
from skappear.persistence import _MODULE_OF
from skappear.recognition import fit_face_prior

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


@pytest.mark.parametrize("name", sorted(set(_MODULE_OF) - {"LocallyLinearEmbedding", "SpectralEmbedding"}))
def test_the_file_holds_every_class(name):
    assert name in {entry["class"] for entry in read_archive(MODELS)[0]["objects"]}


def write_files():
    faces, rng = make_faces(n_people=4, n_frames=30, n_sessions=1, size=32), np.random.default_rng(0)
    pixels, clips = (
        sk.AppearanceFeatures("pixels-1"),
        [make_face_clip(k, 25, size=(160, 120)) for k in (5, 6)],
    )
    gallery = sk.FaceIdentifier(fit_face_prior(pixels, faces.images, faces.pose, faces.subject))
    phase = np.arange(45)[:, None] * 2 * np.pi / 14.3
    waves = np.cos(phase + np.array([0, 1.5])) + rng.normal(0, 0.02, (45, 2))
    gait = np.cos(phase + np.linspace(0, 5, 30)).reshape(45, 6, 5) + rng.normal(0, 0.02, (45, 6, 5))
    rows = rng.normal(size=(45, 6)) + 4 * (np.arange(45)[:, None] // 15 % 2)
    reducer = make_pipeline(pixels, sk.IncrementalSubspace(12))
    models = {
        "gallery": gallery.enroll("Zoë", clips[0].frames).enroll("=Bo", clips[1].frames),
        "pipeline": sk.make_streaming_pipeline(reducer, sk.ManifoldRecognizer(2, 3)).fit(
            faces.images, faces.subject
        ),
        "manifold": sk.OnlinePoseManifold(2, 2).fit(rows[:40]),
        "dynamics": sk.CFDynamicsIdentifier().fit(waves[:40]),
        "gait": sk.DynamicAppearanceModel(Isomap(n_neighbors=8)).fit(gait[:40]),
    }
    sk.save(FeatureUnion(list(models.items())), MODELS)
    data = {"crops": faces.images[10::15], "rows": rows[40:], "waves": waves[40:], "gait": gait[40:]}
    answers = {f"answer {name}": answer for name, answer in ask(models, data).items()}
    write_archive(ANSWERS, {}, {**data, **answers, "frame": clips[0].frames[10]})


if __name__ == "__main__":
    write_files()
