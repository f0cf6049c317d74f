"""How detected targets start, are carried between detections, and end."""

import cv2
import numpy as np
import pytest

from skappear import MultiTargetTracker

RED = (30, 30, 200)
HERE, THERE = (
    cv2.resize(np.random.default_rng(seed).uniform(60, 200, (24, 64, 3)), (640, 240)).astype(np.uint8)
    for seed in (0, 1)
)


def draw(*people, world=HERE, pan=0):
    """Paint ``(box, colour)`` figures, the first in front."""
    frame = world[:, pan : pan + 320].copy()
    for (x, y, w, h), colour in reversed(people):
        frame[y : y + h, x : x + w] = colour
        frame[y + h // 2 : y + h, x : x + w] //= 2
    return frame


def left_alone(box=(100, 90, 24, 60)):
    """Return a tracker whose detector saw one person, and has been silent for two seconds."""
    frame = draw((box, RED))
    tracker = MultiTargetTracker().fit(frame, [box])
    for _ in range(50):
        tracker.update(frame)
    return tracker


def test_with_the_detector_silent_a_target_is_sized_unaided():
    tracker = left_alone()
    for zoom in np.geomspace(1, 1.5, 60):
        w, h = 2 * round(12 * zoom), 2 * round(30 * zoom)
        [track] = tracker.update(draw(((112 - w // 2, 120 - h // 2, w, h), RED)))
    assert track.box[2] * track.box[3] > 1.4 * 24 * 60


def test_a_detector_that_speaks_again_corrects_the_same_id():
    tracker, box = left_alone(), (100, 90, 24, 60)
    for _ in range(10):
        tracks = tracker.update(draw((box, RED)), [box])
    assert [(track.id, track.detection) for track in tracks] == [(1, 0)]


def test_a_cut_ends_the_ids_of_a_silent_detector_too():
    assert left_alone().update(draw(((100, 90, 24, 60), RED), world=THERE)) == []


def test_a_second_box_on_someone_starts_no_track():
    box = (100, 60, 48, 120)
    tracker = MultiTargetTracker().fit(draw((box, RED)), [box])
    for _ in range(20):
        tracks = tracker.update(draw((box, RED)), [(*box, 0.95), (116, 60, 48, 120, 0.9)])
    assert [track.id for track in tracks] == [1]


def test_pixels_do_not_carry_for_ever_what_the_detector_saw_once():
    box = (100, 90, 24, 60)
    tracker = MultiTargetTracker().fit(draw((box, RED)), [box])
    for _ in range(75):
        tracks = tracker.update(draw((box, RED)), [])
    assert "visible" not in [track.status for track in tracks]


def test_a_hidden_target_moves_with_the_background():
    box, tracker = (200, 90, 24, 60), MultiTargetTracker()
    for _ in range(20):
        tracker.update(draw((box, RED)), [box])
    for pan in range(0, 81, 8):
        [track] = tracker.update(draw(pan=pan), [])
    assert track.box[0] == pytest.approx(120, abs=5)


@pytest.mark.parametrize("lower", [0, 1])
def test_where_pixels_cannot_tell_the_lower_feet_are_in_front(lower):
    tracker, blank = MultiTargetTracker(), np.full((240, 320, 3), 128, np.uint8)
    for step in range(31):
        boxes = [(100 + step, 90 + 4 * (lower == 0), 24, 60), (160 - step, 90 + 4 * (lower == 1), 24, 60)]
        tracks = tracker.update(blank, boxes)
    assert (tracks[lower].status, tracks[1 - lower].status) == ("visible", "occluded")
