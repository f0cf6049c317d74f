import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.signal import correlate2d

from skappear.datasets import make_moving_target, make_walker
from skappear.geometry import box_to_window
from skappear.tracking import CFMotion
from skappear.tracking._parts import make_setup
from skappear.tracking._peaks import vertex
from skappear.tracking.dense._area import Area, Grid
from skappear.tracking.dense._channels import N_CHANNELS, N_ORIENTATIONS, view_channels
from skappear.tracking.dense._filter import CorrelationFilter
from skappear.tracking.dense._fourier import PERIOD, correlate, transform
from skappear.tracking.dense._gait import Gait

SETUP = make_setup("person", 25.0, 0)
LEVEL = np.zeros((N_CHANNELS, 1, 1), np.float32)


@given(st.integers(0, 1000), st.sampled_from([4, 6, 10]), st.sampled_from([4, 8]))
def test_the_transforms_correlate_as_scipy_does(seed, rows, columns):
    random = np.random.default_rng(seed)
    spectra = np.fft.fft2(random.normal(size=(2, PERIOD, PERIOD)))
    spectra[:, PERIOD // 2] = spectra[:, :, PERIOD // 2] = 0  # The highest frequency is not kept.
    area = np.fft.ifft2(spectra).real.astype(np.float32)
    weights = random.normal(size=(2, rows, columns)).astype(np.float32)
    expected = sum(correlate2d(*pair, mode="valid") for pair in zip(area, weights, strict=True))
    product = correlate(transform(PERIOD, PERIOD).forward(area), transform(rows, columns).forward(weights))
    assert_allclose(transform(*expected.shape).inverse(product)[0], expected, atol=1e-3)


@pytest.mark.parametrize("quarter_turns", range(4))
def test_an_edge_falls_in_its_own_orientation_whatever_its_contrast(quarter_turns):
    ramp = np.rot90(np.tile(np.arange(18, dtype=np.uint8), (18, 1)), -quarter_turns)
    faint, strong = (
        view_channels(np.dstack([ramp * gain] * 3), LEVEL, (0, 0, 4, 4))[:N_ORIENTATIONS] for gain in (4, 12)
    )
    assert np.flatnonzero(strong[:, 2, 2] > 0.01).tolist() == [quarter_turns * N_ORIENTATIONS // 4]
    assert_allclose(faint, strong, atol=0.01)


@pytest.mark.parametrize(
    ("shift", "side"), [((0, 0), PERIOD), ((-15, 10), PERIOD), ((25, -5), PERIOD), ((8, -5), 16)]
)
def test_the_filter_peaks_on_the_target(shift, side):
    scene = make_moving_target(40)
    frame, window = scene.frames[-1], box_to_window(scene.boxes[-1])
    grid = Grid(window)
    area, contrast = Area(frame, window, grid, PERIOD, None), CorrelationFilter(grid, 0.6, 0.03)
    contrast.learn_background(area, 1.0)
    contrast.solve(grid.see(frame, window, area.level) - area.level, np.ones(grid.view, np.float32), 0.0, 20)
    moved = Area(frame, window + np.array([*shift, 0, 0, 0]), grid, side, None)
    response = contrast.respond(moved)
    down, across = (np.array(np.unravel_index(response.argmax(), response.shape)) - len(response) // 2) / 2
    assert_allclose(moved.window_at((across, down))[:2], window[:2], atol=1.3)


@given(st.floats(-0.9, 0.9), st.floats(0.1, 10))
def test_vertex_finds_the_top_of_a_parabola(top, curvature):
    assert vertex(*(-curvature * (x - top) ** 2 for x in (-1, 0, 1))) == pytest.approx(top, abs=1e-6)


def motion_after(centres):
    motion = CFMotion()
    motion.start(0.0, np.array([*centres[0], 30, 60, 0]), SETUP)
    for index, centre in enumerate(centres[1:], 1):
        motion.learn(index / 25, np.array([*centre, 30, 60, 0]))
    return motion


def test_cf_motion_coasts_on_a_walk_and_waits_on_a_sway():
    frames = np.arange(50)
    walk = motion_after(np.column_stack([2.0 * frames, 0 * frames]))
    assert_allclose(walk.predict(74 / 25)[0][:2], (148, 0), atol=1)
    assert walk.predict(74 / 25)[1] > walk.predict(50 / 25)[1]
    sway = motion_after(np.column_stack([10 * np.sin(frames), 0 * frames]))
    assert abs(sway.predict(74 / 25)[0][0]) < 12


@pytest.mark.parametrize("ramp_only", [False, True])
def test_cf_motion_follows_growth_and_sheds_a_stray_sample_unless_ramp_only(ramp_only):
    motion = CFMotion(invalidate=False, ramp_only=ramp_only)
    motion.start(0.0, np.array([0.0, 0, 30, 30, 0]), SETUP)
    for index in range(1, 49):
        side = 30 * 1.01**index
        motion.learn(index / 25, np.array([4.0 * index, 6 * (index == 48), side, side, 0]))
    _, y, w, _, _ = motion.predict(73 / 25)[0]
    assert (y < 4, w > 1.1 * side) == (not ramp_only, not ramp_only)


def test_a_turn_invalidates_the_ramp():
    frames = np.arange(60)
    motion = motion_after(np.column_stack([120 - 3.0 * np.abs(frames - 40), 0 * frames]))
    assert motion.predict(79 / 25)[0][0] == pytest.approx(3, abs=8)


def test_a_return_far_from_the_forecast_drops_the_ramp():
    motion = motion_after(np.column_stack([2.0 * np.arange(50), np.zeros(50)]))
    motion.learn(3.0, np.array([0.0, 0, 30, 60, 0]))
    assert_allclose(motion.predict(3.5)[0][:2], (0, 0))


def test_the_gait_forecast_knows_the_phase_a_second_later():
    scene = make_walker(90, tree=False)
    windows = [box_to_window(box) for box in scene.boxes]
    grid, gait = Grid(windows[0]), Gait(25.0)
    views = [grid.see(frame, window, LEVEL) for frame, window in zip(scene.frames, windows, strict=True)]
    for index in range(50):
        gait.learn(index / 25, views[index])
    in_step = np.mean([gait.agreement(index / 25, views[index]) for index in range(70, 82)])
    out_of_step = np.mean([gait.agreement(index / 25, views[index + 6]) for index in range(70, 82)])
    assert in_step > out_of_step + 0.15
