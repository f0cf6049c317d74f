import json

import numpy as np
import pytest
from numpy.testing import assert_allclose

from skappear import ManifoldTracker
from skappear.datasets import make_moving_target
from skappear.tracking import CUES, Association


@pytest.fixture
def saved(tmp_path):
    Association.load("default").save(path := tmp_path / "own.json")
    return path


def edited(path, change):
    content = json.loads(path.read_text())
    change(content)
    path.write_text(json.dumps(content))
    return path


def test_a_saved_association_gives_the_same_odds(saved):
    shipped, loaded = Association.load("default"), Association.load(saved)
    assert loaded.settings == shipped.settings
    for part, names in CUES.items():
        cues = np.random.default_rng(0).normal(size=(3, len(names)))
        assert_allclose(loaded.parts[part](cues), shipped.parts[part](cues))


def test_a_tracker_obeys_the_file_that_it_is_given(saved):
    scene = make_moving_target(3)
    path = edited(saved, lambda content: content["settings"].update(follow_odds=99))
    tracker = ManifoldTracker(verifier=None, association=path).fit(scene.frames, scene.boxes[0])
    assert tracker.track_.status == "occluded"


def test_each_fold_has_its_own_weights():
    cues = np.ones((1, len(CUES["follow"])))
    assert len({Association.load(f"fold-{fold}").parts["follow"](cues)[0] for fold in range(4)}) == 4


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda content: content.pop("parts"), "parts"),
        (lambda content: content["settings"].update(luck=1), "luck"),
        (lambda content: content["settings"].update(view_seconds=0), "view_seconds"),
        (lambda content: content["parts"]["carry"]["weights"].update(luck=1), "unknown cue 'luck'"),
        (lambda content: content["parts"]["carry"].update(bias=float("nan")), "not finite"),
    ],
)
def test_a_faulty_file_is_refused_with_its_cause(saved, change, cause):
    with pytest.raises(ValueError, match=f"own.json is not an association.*{cause}"):
        Association.load(edited(saved, change))
