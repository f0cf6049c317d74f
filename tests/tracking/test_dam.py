import pickle

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone

from skappear import ManifoldTracker
from skappear.datasets import make_moving_target, make_walker
from skappear.geometry import iou
from skappear.tracking import CondensationSearch, ForecastAppearance, KalmanSearch

CONFIGURATIONS = ["dam", "dam-kalman", "dam-velocity"]


@pytest.fixture(scope="module")
def walk():
    return make_walker()


def start(configuration, frame, box):
    return ManifoldTracker("person", configuration=configuration, random_state=0).fit(frame, box)


@pytest.mark.parametrize("configuration", CONFIGURATIONS)
def test_coasts_behind_a_tree_without_learning_it_and_recovers(walk, configuration):
    tracker = start(configuration, walk.frames[0], walk.boxes[0])
    periods = []
    for time in range(1, len(walk.frames)):
        track = tracker.update(walk.frames[time])
        if walk.visibility[time] == 0:
            model = tracker.parts_.appearance.model_
            assert track.status == "occluded"
            assert walk.visibility[model.times_].min() > 0.6
            periods.append(2 * np.pi / model.dynamics_.frequency_)
        elif walk.visibility[time - 3 : time + 1].min(initial=1) == 1:
            assert track.status == "visible"
            assert iou(track.box, walk.boxes[time]) > 0.6
    assert periods == [pytest.approx(12.3, rel=0.05)] * len(periods)


def test_goes_on_when_the_camera_pans_after_learning(walk):
    pan = (2 * (np.arange(150) - 45)).clip(0, 160)
    frames = [frame[:, left : left + 320] for frame, left in zip(walk.frames, pan, strict=True)]
    boxes = start("dam", frames[0], walk.boxes[0]).predict(frames[1:])
    assert iou(boxes + np.outer(pan[1:], [1, 0, 0, 0]), walk.boxes[1:])[-10:].min() > 0.6


def test_identifies_a_new_gait_while_tracking():
    slow, fast = (make_walker(130, period=period, tree=False) for period in (28, 16))
    tracker = start("dam", slow.frames[0], slow.boxes[0])
    tracks = [tracker.update(frame) for frame in [*slow.frames[1:60], *fast.frames[60:]]]
    model = tracker.parts_.appearance.model_
    assert iou([track.box for track in tracks], slow.boxes[1:]).min() > 0.6
    assert model.n_invalidations_ == 1
    # The basis holds half its frequency too, so a step of 8 frames may be either.
    periods = 2 * np.pi / model.dynamics_.frequency_ * np.array([1, 2])
    assert np.abs(periods - 8).min() < 0.4


def test_learning_can_stop_after_the_first_window(walk):
    appearance = ForecastAppearance(learning_time=0.8, keep_learning=False)
    tracker = ManifoldTracker("person", configuration="dam", appearance=appearance, random_state=0)
    assert tracker.fit(walk.frames[:55], walk.boxes[0]).parts_.appearance.model_.times_[-1] < 30


def test_a_pickled_tracker_gives_the_same_track(walk):
    tracker = start("dam", walk.frames[:30], walk.boxes[0])
    restored = pickle.loads(pickle.dumps(tracker))
    assert_array_equal(
        restored.predict(walk.frames[30:42]), [tracker.update(f).box for f in walk.frames[30:42]]
    )


@pytest.mark.parametrize("configuration", ["dam", "dam-kalman"])
@pytest.mark.parametrize("box", [(5, 5, 300, 6), (-10, -10, 40, 40), (300, 220, 40, 40), (50, 50, 1, 1)])
def test_odd_boxes_in_grey_and_black_frames_stay_finite(configuration, box):
    frames = make_moving_target(20).frames[..., 1].copy()
    frames[16:] = 0
    assert np.isfinite(start(configuration, frames[0], box).predict(frames[1:])).all()


@pytest.mark.parametrize("search", [CondensationSearch(), KalmanSearch()])
def test_the_adaptive_baseline_is_a_parameter(walk, search):
    tracker = ManifoldTracker("person", configuration="dam", appearance=ForecastAppearance(), search=search)
    tracker = clone(tracker.set_params(appearance__forecast=False, search__scale_noise=0.02, random_state=0))
    assert iou(tracker.fit(walk.frames[:45], walk.boxes[0]).track_.box, walk.boxes[44]) > 0.6
    assert not hasattr(tracker.parts_.appearance.model_, "codes_")
