import numpy as np
import pytest
from skappear.eval import evaluate
from skappear.eval.methods import SFaceEveryFrame
from skappear.eval.tasks import EndToEnd, NamingPhotos, photo_albums

from skappear import FaceIdentifier


def test_scores_count_clips_by_majority_and_frames_one_by_one():
    task = EndToEnd()
    first, second, stranger = (
        ["person0"] * 30 + ["untracked"] * 10,
        ["person0"] * 30 + ["person1"] * 10,
        ["unknown"] * 36 + ["person1"] * 4,
    )
    scores = task.score(
        task.generate()["cartoons"],
        {
            "answer": np.array(first + second + stranger),
            "refused": np.array([True]),
            "embedded": np.array([12]),
        },
    )
    assert list(scores.values()) == pytest.approx([1, 2, 1, 1, 50, 37.5, 10, 100 / 12, 1, 0.1])


def test_generated_people_are_named_and_the_stranger_is_not(model_home):
    scores = evaluate(EndToEnd(), EndToEnd().generate(), {"ours": FaceIdentifier(embedder=None)}).summary[
        "ours"
    ]
    assert (scores["clips named rightly"], scores["clips left unknown"]) == (2, 1)


def test_a_calibration_never_sees_the_people_who_are_tested():
    people = {f"known{k}": list(range(10)) for k in range(4)} | {f"stranger{k}": [0] for k in range(4)}
    albums = photo_albums(people)
    for album in albums.values():
        assert not dict(album.generic).keys() & dict(album.tested).keys()
        assert not set(album.enrolled) & set(album.tested)
    assert sum(len(albums[f"one-fold{k}"].tested) for k in (0, 1)) == 4 * 5 + 4


def test_the_roc_counts_right_names_above_the_strangers_scores():
    raw = {
        "due": np.array(["a", "a", "a", "b", "unknown", "unknown"]),
        "answer": np.array(["a", "unknown", "unknown", "a", "unknown", "a"]),
        "nearest": np.array(["a"] * 6),
        "score": np.array([0.9, 0.6, 0.2, 0.9, 0.1, 0.5]),
        "refused": np.array([False]),
    }
    assert list(NamingPhotos().score(None, raw).values()) == [25, 25, 50, 50, 0]


def test_photos_run_for_us_and_the_peer(model_home):
    methods = {"ours": FaceIdentifier(), "peer": SFaceEveryFrame()}
    summary = evaluate(NamingPhotos(), NamingPhotos().generate(), methods).summary
    assert [summary[name]["named rightly %"] for name in methods] == [100, 100]
