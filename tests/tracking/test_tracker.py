"""The estimator's contract, whatever its parts."""

import pickle

import numpy as np
import pytest
from joblib import Parallel, delayed
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV

from skappear import ManifoldTracker
from skappear.datasets import make_moving_target
from skappear.geometry import iou
from skappear.tracking import Match, NoMotion, SamplingSearch, TwoFrameAppearance

# Without weights the default tracker says so, and runs without its network.
pytestmark = pytest.mark.filterwarnings("ignore::skappear.networks.MissingWeightsWarning")


@pytest.fixture(scope="module")
def scene():
    return make_moving_target(40)


@pytest.fixture
def tracker(scene):
    return ManifoldTracker().fit(scene.frames[0], scene.boxes[0])


def test_predict_partial_fit_and_update_agree_and_predict_moves_nothing(scene, tracker):
    boxes = tracker.predict(scene.frames[1:])
    assert tracker.track_.box == tuple(scene.boxes[0])
    assert_array_equal([tracker.update(frame).box for frame in scene.frames[1:]], boxes)
    streamed = ManifoldTracker().partial_fit(iter(scene.frames), box=scene.boxes[0])
    assert streamed.track_ == tracker.track_


def test_a_pickle_finishes_the_same_track_in_another_process(scene, tracker):
    unbroken = tracker.predict(scene.frames[1:])
    tracker.partial_fit(scene.frames[1:20])
    [resumed] = Parallel(n_jobs=2)([delayed(tracker.predict)(scene.frames[20:])])
    assert_allclose(resumed, unbroken[19:], rtol=1e-9)


def test_a_reused_frame_buffer_changes_nothing(scene, tracker):
    buffer = scene.frames[0].copy()
    reusing = ManifoldTracker().fit(buffer, scene.boxes[0])
    for frame in scene.frames[1:]:
        buffer[:] = frame
        assert reusing.update(buffer) == tracker.update(frame)


@pytest.mark.parametrize("kind", [tuple, list, np.float32])
def test_a_fractional_box_is_not_rounded(scene, kind):
    box = (20.5, 100.25, 40, 40)
    tracker = ManifoldTracker().fit(scene.frames[0], kind(box))
    assert tracker.track_.box == box
    assert tracker.update(scene.frames[1]) == ManifoldTracker().fit(scene.frames[:2], box).track_


@pytest.mark.parametrize("target", ["face", "person", "object"])
@pytest.mark.parametrize(
    "box",
    [
        (5, 5, 300, 6),
        (-10, -10, 40, 40),
        (300, 220, 40, 40),
        (0, 0, 320, 240),
        (9, 9, 1, 1),
        (-500, 0, 900, 50),
    ],
)
def test_thin_tiny_and_edge_boxes_start_and_update(scene, target, box):
    boxes = ManifoldTracker(target).fit(scene.frames[0], box).predict(scene.frames[1:6])
    assert np.isfinite(boxes).all()
    assert (boxes[:, 2:] > 0).all()


@pytest.mark.parametrize("box", [(50, 50, 0, 40), (400, 300, 40, 40), (np.nan, 0, 40, 40), (1, 2, 3), None])
def test_a_bad_box_is_named_with_its_format_and_the_frame_size(scene, box):
    with pytest.raises(ValueError, match=r"The box .*\(x, y, w, h\) in the 320x240 frame"):
        ManifoldTracker().fit(scene.frames[0], box)


@pytest.mark.parametrize(
    "parameters",
    [
        {"target": "dog"},
        {"frame_rate": 0},
        {"configuration": "best"},
        {"lost_after": -1},
        {"verifier": "yolo"},
        {"verifier": 3},
        {"association": 3},
    ],
)
def test_a_bad_parameter_is_named(scene, parameters):
    with pytest.raises(ValueError, match=next(iter(parameters))):
        ManifoldTracker(**parameters).fit(scene.frames[0], scene.boxes[0])


def test_a_refused_frame_leaves_the_tracker_as_it_was(scene, tracker):
    before = pickle.dumps(tracker)
    for frame, time, cause in [
        (None, None, "None"),
        (scene.frames[1], -1.0, "backwards"),
        (scene.frames[1], np.nan, "finite"),
    ]:
        with pytest.raises(ValueError, match=cause):
            tracker.update(frame, time)
    with pytest.raises(ValueError, match="read_video"):
        tracker.partial_fit("clip.mp4")
    assert pickle.dumps(tracker) == before


def test_an_unfitted_tracker_says_how_to_start(scene, tracker):
    with pytest.raises(NotFittedError, match=r"fit\(frame, box\)"):
        clone(tracker).update(scene.frames[0])


def test_frames_and_their_boxes_teach_it(scene):
    boxes = scene.boxes[:20].copy()
    boxes[5] = np.nan
    tracker = ManifoldTracker().fit(scene.frames[:20], boxes)
    assert tracker.track_.box == tuple(boxes[-1])
    assert iou(tracker.predict(scene.frames[20:]), scene.boxes[20:]).min() > 0.8
    with pytest.raises(ValueError, match="20 boxes but fewer frames"):
        tracker.fit(scene.frames[:10], boxes)


def test_a_box_corrects_a_fitted_tracker(scene, tracker):
    assert tracker.partial_fit(scene.frames[1], box=(1, 2, 30, 40)).track_.box == (1, 2, 30, 40)


def test_time_covers_dropped_frames():
    scene = make_moving_target(70)
    tracker = ManifoldTracker().fit(scene.frames[:30], scene.boxes[0])
    track = tracker.update(scene.frames[65], time=65 / 25)
    assert track.status == "visible"
    assert iou(track.box, scene.boxes[65]) > 0.7


class StepRight:
    def start(self, scene, window, setup):
        self.n_calls = 0

    def find(self, scene, appearance, prediction):
        self.n_calls += 1
        return Match(prediction.window + np.array([2, 0, 0, 0, 0]), 1.0)


def test_a_users_part_is_copied_and_driven(scene):
    search = StepRight()
    tracker = ManifoldTracker(appearance=TwoFrameAppearance(), search=search, motion=NoMotion())
    assert tracker.fit(scene.frames[:11], scene.boxes[0]).track_.box == (40, 100, 40, 40)
    assert tracker.parts_.search.n_calls == 10
    assert not hasattr(search, "n_calls")


def test_the_dense_search_names_the_search_for_another_appearance(scene):
    with pytest.raises(TypeError, match="SamplingSearch"):
        ManifoldTracker(appearance=TwoFrameAppearance()).fit(scene.frames[:2], scene.boxes[0])


def test_score_is_the_success_auc_of_a_copy(scene):
    still = ManifoldTracker(appearance=TwoFrameAppearance(), search=StepRight(), motion=NoMotion())
    boxes = np.array([(20 + 2 * index, 100, 40, 40) for index in range(4)], float)
    boxes[2], boxes[3, 2] = np.nan, 21  # One is not scored, and one overlaps by 0.525.
    assert still.score(scene.frames[:4], boxes) == pytest.approx((20 + 20 + 11) / 3 / 21)
    assert not hasattr(still, "track_")


def test_a_grid_search_reaches_the_parts_of_a_configuration(scene):
    tracker = ManifoldTracker(configuration="lk-two-frame", random_state=0)
    everything = [(np.arange(15), np.arange(15))]
    search = GridSearchCV(tracker, {"search__n_samples": [1, 200]}, cv=everything)
    search.fit(scene.frames[:15], scene.boxes[:15])
    assert search.best_params_ == {"search__n_samples": 200}
    assert isinstance(clone(search.best_estimator_).search, SamplingSearch)
    assert tracker.search is None
