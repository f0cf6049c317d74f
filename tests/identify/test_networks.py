"""The identifier with the real networks, on real faces."""

import itertools

import cv2
import numpy as np
import pytest

from skappear import FaceIdentifier, load, read_video
from skappear.geometry import crop
from skappear.networks import MissingWeightsError, _runtime
from skappear.networks.sface import align


@pytest.fixture(scope="module")
def frames(data_home, model_home):
    def frames(person, session, start=46, stop=47):
        clip = data_home / f"faces/pointing04-clips/person{person:02d}-{session}/video.mp4"
        return list(itertools.islice(read_video(clip), start, stop))

    return frames


def test_alignment_is_opencvs_least_squares_similarity():
    image = cv2.resize(np.random.default_rng(0).integers(0, 256, (12, 12, 3), np.uint8), (300, 300))
    places = np.array(
        [(38.2946, 51.6963), (73.5318, 51.5014), (56.0252, 71.7366), (41.5493, 92.3655), (70.7299, 92.2041)]
    )
    landmarks = places @ [[1.3, 0.5], [-0.5, 1.3]] + (100, 30)
    expected = cv2.warpAffine(image, cv2.estimateAffinePartial2D(landmarks, places)[0], (112, 112))
    assert np.abs(align(image, landmarks) - expected.astype(int)).max() <= 1


def test_one_photo_names_another_day_and_no_stranger_even_in_the_dark(frames):
    faces = FaceIdentifier().enroll("Ada", frames(1, 0))
    assert [faces.identify(frames(k, 1)[0])[0][1].label for k in (1, 2, 3)] == ["Ada", None, None]
    rng = np.random.default_rng(0)
    dark = [
        (0.1 * frames(k, 0)[0] + rng.normal(0, 4, (288, 384, 3))).clip(0, 255).astype("u1") for k in range(6)
    ]
    faces = FaceIdentifier().enroll("Ada", dark[0], force=True)
    assert {identity.label for photo in dark[1:] for _, identity in faces.identify(photo)} == {None}


@pytest.mark.parametrize("embedder", ["sface", None])
def test_a_leaning_head_is_turned_upright(frames, embedder):
    faces, (photo,) = FaceIdentifier(embedder=embedder).enroll("Ada", frames(2, 0, 43, 50)), frames(2, 0)
    for angle in range(0, 41, 2):
        results = faces.update(crop(photo, (192, 144, 384, 288, -angle), (384, 288)))
    assert results[0][0].angle == pytest.approx(40, abs=12)
    assert results[0][1].label == "Ada"


def test_a_gallery_of_version_1_names_learns_and_forgets(frames, data_home):
    faces = load(data_home / "faces/gallery-version-1.npz").set_params(frame_rate=5)
    assert (faces.embedder, faces.names) == (None, ["p1", "p2", "p4"])
    labels = [identity.label for frame in frames(2, 1, 30, 60) for _, identity in faces.update(frame)]
    assert labels.count("p2") >= 27
    assert faces.enroll("p2", frames(2, 1, 30, 60)).forget("p1").names == ["p2", "p4"]


def test_a_new_gallery_without_the_weights_names_the_remedies(monkeypatch):
    monkeypatch.delenv("SKAPPEAR_MODELS", raising=False)
    monkeypatch.setattr(_runtime, "_loaded", type(_runtime._loaded)())
    with pytest.raises(MissingWeightsError, match=r"(?s)skappear models.*--embedder none"):
        FaceIdentifier().enroll("Ada", np.zeros((50, 50), np.uint8))
