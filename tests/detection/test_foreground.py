import pickle
import warnings

import cv2
import numpy as np
import pytest

from skappear.datasets import make_crossing
from skappear.detection import BackgroundModel, MotionDetector, foreground_mask
from skappear.detection._pixels import find_blobs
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


def test_someone_who_stops_stays_foreground_long_after_a_parked_car(yard):
    model, person, car = BackgroundModel(frame_rate=0.2), (100, 80, 24, 60), (180, 150, 90, 40)
    model.update(yard)
    masks = [model.update(painted(yard, (person, RED), (car, BLUE))) for _ in range(200)]
    np.testing.assert_array_equal(masks[8], mask_of(person) | mask_of(car))
    np.testing.assert_array_equal(masks[120], mask_of(person))
    assert not masks[-1].any()


def test_a_pool_of_light_is_not_foreground(yard):
    model, box = BackgroundModel(), (250, 80, 24, 60)
    rows, columns = np.mgrid[:240, :320]
    pool = 1 + 0.6 * np.exp(-((columns - 90) ** 2 + (rows - 120) ** 2) / 40**2)
    model.update(yard)
    mask = model.update(painted((yard * pool[..., None]).astype(np.uint8), (box, RED)))
    np.testing.assert_array_equal(mask, mask_of(box))


def test_the_background_survives_a_change_of_resolution(yard):
    model = BackgroundModel()
    model.update(yard)
    mask = model.update(cv2.resize(painted(yard, ((100, 80, 24, 60), RED)), (160, 120)))
    assert cv2.boundingRect(mask.view(np.uint8)) == (50, 40, 12, 30)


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
    for step in range(8):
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


def test_boxes_follow_a_change_of_resolution(yard, taught):
    found = taught(cv2.resize(painted(yard, ((150, 80, 22, 60), RED)), (960, 480)))
    assert iou(found, (450, 160, 66, 120)).tolist() == [pytest.approx(1, abs=0.1)]
    assert cv2.boundingRect(taught.mask.view(np.uint8)) == (150, 80, 22, 60)


@pytest.mark.parametrize("speed", [1, 8])
def test_a_moving_camera_gives_one_warning_and_nobody(speed):
    tiles = np.random.default_rng(0).integers(40, 220, (12, 40), np.uint8)
    street, detector = (
        cv2.resize(tiles, None, fx=20, fy=20, interpolation=cv2.INTER_NEAREST),
        MotionDetector(),
    )
    with pytest.warns(UserWarning, match="camera moved") as caught:
        found = [len(detector(street[:, speed * step :][:, :320])) for step in range(40)]
    assert (len(caught), sum(found[3:]), detector.mask) == (1, 0, None)


def test_the_caller_can_say_that_the_camera_moves(yard):
    detector, frame = MotionDetector(warn=False), painted(yard, ((150, 80, 22, 60), RED))
    detector(yard)
    with warnings.catch_warnings(action="error"):
        assert len(detector(frame, is_still=False)) == 0
    assert detector.mask is None
    assert len(detector(frame)) == 1


def test_night_mode_is_nobody_and_people_are_found_after_it(yard):
    day = painted(yard, ((0, 170, 320, 70), (40, 170, 40)), ((0, 0, 320, 50), BLUE))
    night = cv2.cvtColor(day, cv2.COLOR_BGR2GRAY)
    detector = MotionDetector(frame_rate=10)
    detector(day)
    with pytest.warns(UserWarning, match="view changed"):
        assert sum(len(detector(night)) for _ in range(15)) == 0
    assert len(detector(painted(night, ((150, 80, 22, 60), 20)))) == 1


def test_a_fade_in_is_nobody(yard):
    detector = MotionDetector(frame_rate=10, warn=False)
    room = painted(yard, ((50, 50, 30, 80), (255, 255, 255)), ((200, 60, 30, 80), BLUE))
    assert sum(len(detector((room * min(step / 20, 1)).astype(np.uint8))) for step in range(40)) == 0


def test_a_clock_is_nobody_but_a_small_walker_is_someone(yard):
    detector, counts = MotionDetector(frame_rate=5), []
    for step in range(100):
        frame = painted(yard, *[((4 * (step - 79), 150, 8, 20), RED)] * (step >= 80))
        cv2.putText(frame, f"12:00:{step // 5:02}", (10, 24), cv2.FONT_HERSHEY_SIMPLEX, 0.6, (255,) * 3, 2)
        counts.append(len(detector(frame)))
    assert (sum(counts[:80]), counts[-1]) == (0, 1)


def test_a_sliver_of_someone_in_the_first_frame_teaches_no_size(yard):
    detector = MotionDetector()
    detector(yard)
    detector(painted(yard, ((100, 80, 8, 26), RED)))
    assert len(detector(painted(yard, ((90, 60, 60, 100), RED)))) == 1


def test_walkers_who_hold_the_first_frames_only_edges_are_not_a_moving_camera():
    model = BackgroundModel()
    masks = [model.update(frame) for frame in make_crossing(8).frames[:20]]
    assert all(mask.any() for mask in masks[1:])


@pytest.mark.parametrize("shape", [(1, 1), (1, 9), (9, 1), (30, 16), (25, 39)])
@pytest.mark.parametrize("density", [0, 0.2, 0.45, 1])
def test_blobs_are_opencvs_connected_components(shape, density):
    mask = (np.random.default_rng(0).random(shape) < density).view(np.uint8)
    labels, blobs = find_blobs(mask)
    n_labels, expected, statistics, centres = cv2.connectedComponentsWithStats(mask)
    assert len(blobs) == n_labels - 1 and np.array_equal(labels > 0, mask)
    for label, blob in enumerate(blobs, 1):
        [theirs] = np.unique(expected[labels == label])
        assert blob.tolist() == [*statistics[theirs], round(centres[theirs, 0] * blob[4])]
