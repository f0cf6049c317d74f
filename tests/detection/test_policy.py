import cv2
import numpy as np
import pytest

from skappear import MultiTargetTracker, read_video
from skappear.detection import Detections, ObjectDetector
from skappear.geometry import iou
from skappear.networks import MissingWeightsWarning

RED, WHITE = (30, 30, 200), (255, 255, 255)
STREET = cv2.resize(np.random.default_rng(0).uniform(90, 170, (30, 80, 3)), (640, 240)).astype(np.uint8)


def draw(x=None, pan=0, colour=RED):
    frame = STREET[:, pan : pan + 320].copy()
    if x is not None:
        frame[90:150, x : x + 24] = colour
    return frame


class StandIn(ObjectDetector):
    """Reports what is red with one score and label, if it is asked for that class."""

    def __init__(self, classes=("person",), score=0.9, label="person"):
        self.classes, self.score, self.label, self.calls = classes, score, label, []

    def load(self):
        return self

    def __call__(self, frame):
        self.calls.append(1)
        box = cv2.boundingRect(cv2.inRange(frame, RED, RED))
        found = Detections(np.array([box], float), np.array([self.score]), np.array([self.label], object))
        return found[: int(box[2] > 0 and self.score > 0 and self.label in self.classes)]


def follow(detector, frames, **parameters):
    """Return the last frame's visible tracks, and the frames on which the detector ran."""
    tracker, runs = MultiTargetTracker(detector=detector, frame_rate=50, **parameters), []
    for index, frame in enumerate(frames):
        tracks = tracker.update(frame)
        if len(detector.calls) > len(runs):
            runs.append(index)
    return [track for track in tracks if track.status == "visible"], np.array(runs)


def walking(n_frames=60):
    return [draw()] * 5 + [draw(20 + 3 * step) for step in range(n_frames)]


def test_the_clock_is_quicker_under_a_moving_camera_and_a_number_forces_a_rhythm():
    still = follow(StandIn(), [draw(100)] * 60)[1]
    [track], moving = follow(StandIn(), [draw(100, pan=3 * step) for step in range(60)])
    assert 5 < len(still) < len(moving) < 20
    assert iou(track.box, (100, 90, 24, 60)) > 0.8
    assert follow(StandIn(), walking(20), detect_every=10)[1].tolist() == [0, 10, 20]


def test_new_movement_calls_the_detector_early():
    quiet = follow(StandIn(), [draw()] * 20)[1]
    arrival = quiet[1] + 3
    assert follow(StandIn(), [draw()] * arrival + [draw(100)] * 9)[1][2] == arrival < quiet[2]


def test_a_cut_calls_the_detector_at_once():
    room = cv2.resize(np.random.default_rng(1).integers(0, 256, (24, 32, 3), np.uint8), (320, 240))
    tracker = MultiTargetTracker(detector=(detector := StandIn()), frame_rate=50)
    for frame in [draw()] * 19 + [room] * 10:
        before = len(detector.calls)
        tracker.update(frame)
        if tracker.scene_.cut:
            break
    assert tracker.scene_.cut
    assert len(detector.calls) == before + 1


def test_a_lost_track_calls_the_detector_early():
    steady = follow(StandIn(), [draw(100, pan=3 * step) for step in range(40)])[1]
    gone = steady[5] + 1
    runs = follow(StandIn(), [draw(100 if step < gone else None, pan=3 * step) for step in range(40)])[1]
    assert runs[6] < steady[6]


def test_a_walker_whom_the_detector_misses_is_found_and_kept_while_standing():
    frames = walking()
    [track], _ = follow(StandIn(score=0), frames + frames[-1:] * 200)
    assert (track.id, track.label) == (1, "person")
    assert iou(track.box, (197, 90, 24, 60)) > 0.7


def test_a_weak_detection_counts_only_in_the_foreground():
    assert len(follow(StandIn(score=0.35), walking())[0]) == 1
    assert follow(StandIn(score=0.55), [draw(100)] * 100)[0] == []


def test_someone_who_has_sat_there_from_the_first_frame_is_found():
    assert len(follow(StandIn(score=0.7), [draw(100)] * 100)[0]) == 1


def test_a_lamp_and_a_dog_are_nobody():
    lamp = [draw()] * 5 + [draw(100, colour=WHITE)] * 60
    assert follow(StandIn(), lamp)[0] == []
    assert follow(StandIn(label="dog"), walking())[0] == []


def test_other_classes_are_followed_without_the_foreground():
    [track], runs = follow(StandIn(["dog"], label="dog"), walking(), target="object")
    assert track.label == "dog"
    assert len(runs) < 30
    assert follow(StandIn(["car"]), walking(), target="object")[0] == []


def test_the_users_detector_is_left_as_it_was():
    detector = StandIn()
    follow(detector, walking(1))
    assert detector.classes == ("person",)


def test_with_no_weights_people_warns_once_and_uses_motion(monkeypatch):
    monkeypatch.delenv("SKAPPEAR_MODELS", raising=False)
    tracker = MultiTargetTracker(detector="people")
    with pytest.warns(MissingWeightsWarning, match="skappear models") as caught:
        results = [tracker.update(frame) for frame in walking()]
    assert len(caught) == 1
    assert [track.id for track in results[-1]] == [1]


def test_motion_detection_finds_nobody_while_the_camera_pans():
    tracker = MultiTargetTracker(detector="motion")
    with pytest.warns(UserWarning, match="camera moved"):
        results = [tracker.update(draw(100, pan=step)) for step in range(40)]
    assert not any(results)


@pytest.mark.parametrize(
    ("name", "counts"), [("doorway", (9, 10, 11)), ("hand-held", (2,)), ("one-by-one", (6,))]
)
def test_real_clips_have_the_right_number_of_people(name, counts, data_home, model_home):
    video = read_video(data_home / "clips" / f"{name}.mp4")
    tracker = MultiTargetTracker(detector="people", frame_rate=video.frame_rate)
    assert len({track.id for frame in video for track in tracker.update(frame)}) in counts
