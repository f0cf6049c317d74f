import pickle

import cv2
import numpy as np
import pytest

from skappear.detection import BackgroundModel, MotionDetector, foreground_mask
from skappear.geometry import iou

RED, BLUE = (30, 30, 190), (190, 60, 20)


@pytest.fixture(scope="module")
def yard():
    texture = np.random.default_rng(0).uniform(0.9, 1.1, (15, 20, 1)) * (120, 150, 140)
    return cv2.resize(texture, (320, 240)).astype(np.uint8)


def painted(yard, *people):
    frame = yard.copy()
    for (x, y, w, h), colour in people:
        frame[y : y + h, x : x + w] = colour
    return frame


def mask_of(box):
    return painted(np.zeros((240, 320), bool), (box, True))


def test_mask_is_the_person_without_specks_holes_or_shadow(yard):
    box = (100, 80, 24, 60)
    frame = painted(yard, (box, RED), ((20, 20, 1, 1), BLUE))
    frame[100, 110] = yard[100, 110]
    frame[140:170, 100:160] = 0.75 * yard[140:170, 100:160]
    np.testing.assert_array_equal(foreground_mask(frame, yard), mask_of(box))


def test_a_change_of_exposure_is_not_foreground(yard):
    assert not foreground_mask(cv2.convertScaleAbs(yard, alpha=1.3), yard).any()


def test_sizes_must_agree(yard):
    with pytest.raises(ValueError, match=r"\(100, 320\).*\(240, 320\)"):
        foreground_mask(yard[:100], yard)


def test_someone_in_the_first_frame_leaves_no_ghost(yard):
    model = BackgroundModel(frame_rate=10)
    for step in range(15):
        box = (40 + 6 * step, 80, 24, 60)
        mask = model.update(painted(yard, (box, RED)))
    np.testing.assert_array_equal(mask, mask_of(box))


def test_someone_who_stops_stays_foreground_but_not_for_ever(yard):
    model, box = BackgroundModel(frame_rate=1), (100, 80, 24, 60)
    model.update(yard)
    masks = [model.update(painted(yard, (box, RED))) for _ in range(70)]
    np.testing.assert_array_equal(masks[50], mask_of(box))
    assert not masks[-1].any()


def test_a_new_view_becomes_the_background(yard):
    model = BackgroundModel()
    model.update(yard)
    elsewhere = np.ascontiguousarray(yard * (1.6, 0.6, 0.3)).astype(np.uint8)
    assert not any(model.update(elsewhere).any() for _ in range(3))


@pytest.fixture
def taught(yard):
    """A detector that has watched one walker."""
    detector = MotionDetector(frame_rate=10)
    assert detector(yard).shape == (0, 5)
    for step in range(5):
        detector(painted(yard, ((20 + 8 * step, 80, 22, 60), RED)))
    return detector


def test_two_people_in_one_blob_are_split(yard, taught):
    boxes = [(150, 80, 22, 60), (171, 84, 22, 60)]
    found = taught(painted(yard, *zip(boxes, (RED, BLUE), strict=True)))
    assert len(found) == 2
    assert iou(found[:, None], boxes).max(axis=0).min() > 0.7


def test_someone_cut_in_two_by_a_sign_is_one_person(yard, taught):
    found = pickle.loads(pickle.dumps(taught))(
        painted(yard, ((150, 80, 22, 22), RED), ((150, 114, 22, 26), RED))
    )
    assert len(found) == 1
    assert iou(found[0], (150, 80, 22, 60)) > 0.8


def test_boxes_are_in_the_pixels_of_a_large_grey_frame():
    empty, box = np.full((1081, 1921), 170, np.uint8), (900, 400, 120, 320)
    detector = MotionDetector()
    detector(empty)
    assert iou(detector(painted(empty, (box, 30))), box).tolist() == [pytest.approx(1, abs=0.1)]


def test_the_limbs_of_someone_who_was_always_there_are_one_person(yard):
    detector = MotionDetector()
    detector(yard)
    arms, legs = [(96, 60, 8, 30), (126, 60, 8, 30)], [(103, 98, 10, 40), (117, 98, 10, 40)]
    found = detector(painted(yard, *((limb, RED) for limb in arms + legs)))
    assert found[:, :4].tolist() == [[96, 60, 38, 78]]
