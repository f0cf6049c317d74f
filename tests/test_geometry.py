import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from skappear.geometry import as_frame, box_to_window, crop, iou, look_like_corners, window_to_box

boxes = st.tuples(st.integers(0, 15), st.integers(0, 15), st.integers(1, 15), st.integers(1, 15))
IMAGE = np.random.default_rng(0).integers(0, 256, (30, 30, 3), dtype=np.uint8)


def pixels_of(box):
    x, y, w, h = box
    return {(column, row) for column in range(x, x + w) for row in range(y, y + h)}


@given(boxes, boxes)
def test_iou_counts_pixels(a, b):
    assert iou(a, b) == pytest.approx(len(pixels_of(a) & pixels_of(b)) / len(pixels_of(a) | pixels_of(b)))


@given(boxes)
def test_a_crop_at_full_size_is_the_slice(box):
    x, y, w, h = box
    assert window_to_box(box_to_window(box)) == box
    assert_array_equal(crop(IMAGE, box_to_window(box), (w, h)), IMAGE[y : y + h, x : x + w])


def test_a_window_turned_anticlockwise_shows_a_turned_image_upright():
    assert_array_equal(crop(np.rot90(IMAGE).copy(), (15, 15, 30, 30, 90), (30, 30)), IMAGE)


def test_a_small_crop_averages_the_pixels():
    expected = IMAGE[:28, :28].reshape(7, 4, 7, 4, 3).mean(axis=(1, 3))
    assert_allclose(crop(IMAGE, (14, 14, 28, 28, 0), (7, 7)), expected, atol=0.51)


@pytest.mark.parametrize(
    "image",
    [np.dstack([IMAGE, IMAGE[..., 0]]), IMAGE.astype(np.uint16) * 257, np.asfortranarray(IMAGE)],
    ids=["alpha", "16-bit", "not contiguous"],
)
def test_other_layouts_give_the_same_frame(image):
    assert_array_equal(as_frame(image), IMAGE)
    assert as_frame(image).flags.c_contiguous


@pytest.mark.parametrize(
    ("frame", "cause"),
    [
        (None, "None"),
        (IMAGE / 255, "float64"),
        (IMAGE[..., :2], "shape"),
        (np.zeros((1, 20000), "u1"), "limited"),
    ],
)
def test_a_bad_frame_is_refused_with_its_cause(frame, cause):
    with pytest.raises(ValueError, match=cause):
        as_frame(frame)


@pytest.mark.parametrize(
    "boxes",
    [
        [(x, 300, 40, 90) for x in range(300, 600, 10)],
        [(x, 20, 30, 60) for x in range(5, 200, 10)],
        [(400, 300, 40, 90)],
    ],
)
def test_corners_are_told_from_sizes(boxes):
    sizes = np.array(boxes)
    corners = np.hstack([sizes[:, :2], sizes[:, :2] + sizes[:, 2:]])
    assert look_like_corners(corners, (480, 640)) and not look_like_corners(sizes, (480, 640))


def test_a_close_up_that_overruns_the_frame_is_not_taken_for_corners():
    assert not look_like_corners([(x, 30, 420 - x, 500) for x in range(20, 200, 10)], (480, 640))
