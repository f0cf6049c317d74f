import numpy as np
import pytest
from skappear.eval import evaluate, write_report
from skappear.eval.methods import (
    Eigenfaces,
    EqualizedPixels,
    Fisherfaces,
    NearestPerson,
    StoredEmbedding,
    manifold_recognizer,
)
from skappear.eval.tasks import (
    Changes,
    CoveredFaces,
    CropClassifier,
    Crops,
    Recognition,
    Split,
    Strangers,
    category_splits,
    cross_person_splits,
    first_sequence_splits,
)
from skappear.eval.tasks._recognition import calibration_error, cover
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.decomposition import PCA
from sklearn.linear_model import RidgeClassifier
from sklearn.metrics import accuracy_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.utils import Bunch

from skappear import Identity
from skappear.datasets import load_eth80, load_nuaa, load_pointing04, make_faces


@pytest.fixture(scope="module")
def faces():
    return make_faces(n_people=6, n_frames=30)


def shades(values, subject):
    """Crops of one shade each, and a clip for each person."""
    images = np.ones((len(values), 10, 10), np.uint8) * np.array(values, np.uint8)[:, None, None]
    return Crops(images, np.array(subject), np.unique(subject, return_inverse=True)[1])


def summary(task, enrolled, tested, method):
    results = evaluate(task, {"s": Split("s", enrolled, tested)}, {"m": method})
    assert not results.failures
    return results.summary["m"]


def test_the_priors_people_and_the_test_session_are_never_enrolled(faces):
    splits = cross_person_splits(faces)
    assert len(splits) == 12
    for split in splits.values():
        assert set(split.generic.subject) | set(split.enrolled.subject) == set(range(6))
        assert not set(split.generic.subject) & set(split.tested.subject)
        assert not set(split.enrolled.sequence) & set(split.tested.sequence)
        assert split.enrolled.pose.any() == (split.group == "all poses")
    with pytest.raises(ValueError, match="prior's people"):
        Split("leaky", split.enrolled, split.tested, split.tested)


def test_each_persons_first_sequence_is_enrolled():
    data = Bunch(images=np.zeros((5, 2, 2)), subject=np.array([*"bbaba"]), sequence=np.array([0, 0, 1, 2, 3]))
    (split,) = first_sequence_splits(data).values()
    assert (split.enrolled.sequence.tolist(), split.tested.sequence.tolist()) == ([0, 0, 1], [2, 3])
    data.errors = {"a/cut.avi": ValueError("cut off")}
    results = evaluate(Recognition(), first_sequence_splits(data), {"m": NearestPerson()})
    assert (len(results.runs), str(results.failures[0])) == (1, "a/cut.avi failed. ValueError: cut off")


def test_the_shipped_prior_gives_way_to_the_folds(faces):
    split = cross_person_splits(faces)["fold0-session0"]
    assert (
        CropClassifier(manifold_recognizer(prior="face"), split.generic).classifier.prior.exemplars.shape[1]
        <= 4
    )
    assert CropClassifier(manifold_recognizer(), split.generic).classifier.prior is None


@pytest.mark.parametrize(
    "model", [KNeighborsClassifier(1), make_pipeline(PCA(9, random_state=0), RidgeClassifier())]
)
def test_any_classifier_scores_as_it_does_alone(faces, model):
    split = cross_person_splits(faces)["fold0-session0"]
    still = summary(Recognition(), split.enrolled, split.tested, model)["still %"]
    train, test = (
        crops.images.reshape(len(crops.images), -1) / 255 for crops in (split.enrolled, split.tested)
    )
    names = model.fit(train, split.enrolled.subject).predict(test)
    assert still == pytest.approx(100 * accuracy_score(split.tested.subject, names))


def test_video_uses_the_past_of_its_own_clip_only():
    enrolled = shades([0, 100], ["a", "b"])
    # One outvoted blip; then a clip that starts badly, and recovers on its third frame.
    tested = shades([0, 0, 60, 0, 30, 60, 100, 100, 100, 100], ["a"] * 4 + ["b"] * 6)
    row = summary(Recognition(), enrolled, tested, NearestPerson())
    assert (row["still %"], row["video %"]) == (80, 80)
    assert row["video % per person"] == pytest.approx((100 + 400 / 6) / 2)


def test_a_running_mean_is_slow_to_notice_a_change():
    enrolled = shades([0, 100, 200], [0, 1, 2])
    tested = shades([0] * 5 + [100] * 40 + [200] * 40, [0] * 5 + [1] * 40 + [2] * 40)
    row = summary(Changes(), enrolled, tested, NearestPerson())
    assert (row["within 15 frames %"], row["median frames"]) == (50, np.inf)


def test_the_cover_is_three_tenths_of_the_crop():
    for seed in range(10):
        images = np.full((2, 64, 64), 999)
        cover(images, np.random.default_rng(seed))
        assert (images != 999).mean() == pytest.approx(0.3, abs=0.01)


class Suspicious(ClassifierMixin, BaseEstimator):
    """Names the shade, unless the crop is uneven; as a stream, names its first person whoever comes."""

    def fit(self, X, y):
        self.classes_ = np.unique(y)
        return self

    def predict(self, X):
        return np.where(np.ptp(X, axis=1) > 0, 0, np.rint(255 * X[:, 0]))

    def stream(self):
        return self

    def update(self, x):
        is_sure = round(255 * x[0]) <= self.classes_[0] + 1
        return Identity(self.classes_[0], 1.0, 0, "known") if is_sure else Identity(None, 0.0, 0, "unknown")


def test_covered_frames_are_also_scored_without_memory():
    row = summary(CoveredFaces(), shades([0, 1], [0, 1]), shades([1] * 9, [1] * 9), Suspicious())
    assert (row["clear %"], row["middle third loss"]) == (100, 100)
    assert row["loss"] == pytest.approx(100 / 9)


def test_strangers_are_counted_for_halves_and_for_each_person_alone():
    people = shades([0, 1, 2, 3], [0, 1, 2, 3])
    row = summary(Strangers(), people, people, Suspicious())
    assert (row["strangers named %"], row["named rightly %"]) == (50, 50)
    assert (row["alone: strangers named %"], row["alone: named rightly %"]) == (75, 100)


def test_calibration_error_weighs_each_bins_gap():
    probability = np.array([1.0, 1.0, 0.55, 0.55, 0.55, 0.55])
    right = np.array([True, False, True, True, True, False])
    assert calibration_error(probability, right) == pytest.approx(2 / 6 * 0.5 + 4 / 6 * 0.2)


def test_our_recognizer_runs_and_is_reported(faces, tmp_path):
    methods = {"ours": manifold_recognizer(prior="face")}
    results = evaluate(Recognition(), cross_person_splits(faces), methods, only=["fold1-session0"])
    assert results.summary["ours"]["all poses: video %"] > 50  # Chance is 25.
    assert 'alt="ours, all poses, still"' in write_report(results, tmp_path).read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("peer", "expected"),
    [(NearestPerson, [35.3, 59.8]), (Eigenfaces, [35.3, 56.4]), (Fisherfaces, [41.8, 61.9])],
)
def test_peers_reach_their_reference_accuracy(data_home, peer, expected):
    splits = {
        name: split for name, split in cross_person_splits(load_pointing04()).items() if "frontal" in name
    }
    row = evaluate(Recognition(), splits, {"m": make_pipeline(EqualizedPixels(), peer())}).summary["m"]
    assert [row["frontal: still %"], row["frontal: video %"]] == pytest.approx(expected, abs=1)


def test_stored_embeddings_serve_only_their_own_crops(data_home):
    dlib = make_pipeline(StoredEmbedding([str(data_home / "faces/nuaa.npz")]), NearestPerson())
    splits = first_sequence_splits(load_nuaa())
    assert evaluate(Recognition(), splits, {"m": dlib}).summary["m"]["still %"] == pytest.approx(
        95.4, abs=0.1
    )
    assert "new or altered" in evaluate(CoveredFaces(), splits, {"m": dlib}).failures[0].message


def test_each_category_enrols_five_objects_from_four_views(data_home):
    splits = category_splits(load_eth80()).values()
    assert [[len(part.images) for part in (s.generic, s.enrolled, s.tested)] for s in splits] == [
        [205, 20, 185]
    ] * 8
