import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.ndimage import gaussian_filter

from skappear.features import sample_windows
from skappear.geometry import crop, to_bgr

NOISE = np.random.default_rng(0).integers(0, 256, (120, 160), np.uint8)
SMOOTH = np.clip(gaussian_filter(NOISE - 127.5, 6) * 15 + 128, 0, 255).astype(np.uint8)


def test_an_upright_window_of_the_same_size_is_a_slice():
    for frame in NOISE, to_bgr(NOISE):
        assert_allclose(
            sample_windows(frame, [[40, 50, 20, 10, 0]], (20, 10))[0], NOISE[45:55, 30:50], atol=0.01
        )


def test_the_angle_turns_the_window_anticlockwise():
    patch = sample_windows(NOISE, [[40, 50, 10, 10, 90]], (10, 10))[0]
    assert_allclose(patch, np.rot90(NOISE[45:55, 35:45], -1), atol=0.01)


@given(x=st.floats(-200, 400), y=st.floats(-200, 300), side=st.floats(4, 70), angle=st.floats(-180, 180))
def test_it_agrees_with_opencv_in_and_beyond_the_frame(x, y, side, angle):
    windows = np.array([[x, y, side, 1.3 * side, angle], [x + 9, y - 5, 1.1 * side, side, 0]])
    for window, patch in zip(windows, sample_windows(SMOOTH, windows, (19, 19)), strict=True):
        assert np.abs(patch - crop(SMOOTH, window, (19, 19))).mean() < 2.5


def test_a_large_window_is_averaged_not_aliased():
    assert sample_windows(NOISE, [[80, 60, 100, 100, 10]], (19, 19)).std() < NOISE.std() / 4


@pytest.mark.parametrize("windows", [[[1, 2, 3, 4]], [[1, 2, np.nan, 4, 0]]])
def test_malformed_windows_are_refused(windows):
    with pytest.raises(ValueError, match="centre x"):
        sample_windows(NOISE, windows, (19, 19))
