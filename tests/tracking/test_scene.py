import copy
import pickle

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from skappear.tracking._scene import THUMBNAIL, Camera

WIDTH, HEIGHT = 480, 270
CORNERS = np.array([[0, 0, 1], [WIDTH, 0, 1], [0, HEIGHT, 1], [WIDTH, HEIGHT, 1]]).T


def landscape(seed):
    """Three frames wide and high, with detail at several scales."""
    rng, size = np.random.default_rng(seed), (3 * WIDTH, 3 * HEIGHT)
    octaves = [rng.normal(0, 25, (9 * n, 16 * n, 3)) for n in (1, 3, 7)]
    return np.clip(120 + sum(cv2.resize(o, size, interpolation=cv2.INTER_CUBIC) for o in octaves), 0, 255)


HERE, THERE = (landscape(seed).astype(np.uint8) for seed in (0, 1))


def motion(dx=0.0, dy=0.0, zoom=1.0, roll=0.0):
    return cv2.getRotationMatrix2D((WIDTH / 2, HEIGHT / 2), roll, zoom) + np.array([[0, 0, dx], [0, 0, dy]])


def view(world=HERE, **moved):
    warp = motion(**moved)
    warp[:, 2] -= warp[:, :2] @ (WIDTH, HEIGHT)
    return cv2.warpAffine(world, warp, (WIDTH, HEIGHT))


def watch(frames, noise=1.0):
    camera, rng = Camera(25), np.random.default_rng(0)
    grains = rng.normal(0, noise, (7, HEIGHT, WIDTH, 1)).astype(np.float32)
    return [camera.see(np.clip(f + grains[i % 7], 0, 255).astype(np.uint8)) for i, f in enumerate(frames)]


def cuts(frames):
    return [i for i, scene in enumerate(watch(frames)) if scene.cut]


def carried(scenes, window):
    window = np.array(window, dtype=float)
    for scene in scenes:
        window = scene.carry(window)
    return window


@given(st.floats(-25, 25), st.floats(-15, 15), st.floats(0.96, 1.04), st.floats(-2, 2))
def test_the_warp_is_the_cameras_shift_zoom_and_roll(dx, dy, zoom, roll):
    moved = {"dx": dx, "dy": dy, "zoom": zoom, "roll": roll}
    scene = watch([view(), view(**moved)])[1]
    assert np.abs((scene.warp - motion(**moved)) @ CORNERS).max() < 2
    assert not scene.cut


def test_a_window_is_carried_through_a_long_zoom_and_roll():
    scenes = watch(view(zoom=2 ** (i / 50), roll=i / 5) for i in range(51))
    x, y = motion(zoom=2, roll=10) @ (280, 135, 1)
    np.testing.assert_allclose(carried(scenes, (280, 135, 20, 40, 0)), (x, y, 40, 80, 10), rtol=0.04)


@pytest.mark.parametrize(("moved", "expected"), [("dx", (260, 135, 100)), ("zoom", (240, 135, 110))])
def test_a_slow_pan_or_zoom_is_not_lost(moved, expected):
    steps = np.linspace(0, 20, 200) if moved == "dx" else np.linspace(1, 1.1, 200)
    scenes = watch(view(**{moved: step}) for step in steps)
    np.testing.assert_allclose(carried(scenes, (240, 135, 100, 100, 0))[:3], expected, atol=3)


def test_a_drift_that_began_unnoticed_is_made_up():
    scenes = watch(view(dx=dx) for dx in np.linspace(0, 2, 20))
    assert scenes[2].is_still
    assert carried(scenes, (240, 135, 100, 100, 0))[0] == pytest.approx(242, abs=0.4)


def with_passer_by(background, left, width):
    columns = np.arange(WIDTH) - left
    return np.where(((columns >= 0) & (columns < width))[:, None], THERE[:HEIGHT, columns], background)


def test_a_still_camera_is_exactly_still_whoever_passes():
    scenes = watch((with_passer_by(view(), 3 * i, 280) for i in range(40)), noise=4)
    assert all(scene.is_still and scene.jerk == 0 and (scene.warp == np.eye(2, 3)).all() for scene in scenes)


def test_a_large_target_that_is_followed_is_not_the_background():
    camera, target = Camera(25), [(240, 135, 320, 270, 0)]
    scenes = [camera.see(with_passer_by(view(dx=4 * i), 80, 320), ignore=target) for i in range(5)]
    assert scenes[-1].carry(np.array(target[0]))[0] == pytest.approx(244, abs=1)


def test_jerk_is_the_change_of_shift_or_the_doubt():
    scenes = watch([view(dx=dx) for dx in (0, 5, 10, 25)] + [np.zeros_like(view())])
    assert [scene.jerk for scene in scenes[:4]] == pytest.approx([0, 5, 0, 10], abs=0.5)
    assert scenes[4].jerk > 15


@pytest.mark.parametrize("light", [1, 0.12])
def test_a_hard_cut_is_found_on_its_first_frame(light):
    assert cuts([light * view(world, dx=i) for world in (HERE, THERE, HERE) for i in range(6)]) == [6, 12]


def test_a_cut_to_someone_else_before_the_same_wall_is_found():
    first, second = view(), view()
    first[:, 70:410], second[:, 70:410] = THERE[:HEIGHT, :340], THERE[-HEIGHT:, -340:]
    assert cuts([first] * 5 + [second] * 5) == [5]


@pytest.mark.parametrize("length", [6, 25, 50])
def test_a_dissolve_is_one_cut_before_its_end(length):
    old, new, shares = view(), view(THERE), np.clip(np.arange(-20, length + 20) / length, 0, 1)
    (cut,) = cuts((1 - share) * old + share * new for share in shares.tolist())
    assert 0.2 < shares[cut] < 0.9


@pytest.mark.parametrize("light", [1, 0.2])
@pytest.mark.parametrize(("length", "speed"), [(6, 4), (25, 4), (12, 12)])
def test_a_dissolve_between_moving_cameras_is_found(length, speed, light):
    shares = np.clip(np.arange(-20, length + 5) / length, 0, 1).tolist()
    found = cuts(
        light * ((1 - share) * view(dx=speed * i) + share * view(THERE, dy=-speed * i / 2, zoom=1.003**i))
        for i, share in enumerate(shares)
    )
    assert found
    assert all(0.2 < shares[cut] < 1 for cut in found)


@pytest.mark.parametrize(("world", "n_cuts"), [(THERE, 1), (HERE, 0)], ids=["elsewhere", "back"])
def test_a_fade_through_black_is_a_cut_if_it_leads_elsewhere(world, n_cuts):
    lights = [1] * 5 + [0.8, 0.6, 0.4, 0.2, 0, 0]
    assert (
        len(cuts([light * view() for light in lights] + [light * view(world) for light in lights[::-1]]))
        == n_cuts
    )


@pytest.mark.parametrize(
    "change",
    [
        lambda frame: 1.8 * frame + 40,
        lambda frame: 2.5 * frame,
        lambda frame: frame + 255.0,
        lambda frame: frame * np.linspace(0.2, 1.5, WIDTH)[:, None],
        lambda frame: frame.mean(axis=2, keepdims=True).repeat(3, axis=2),
    ],
    ids=["flash", "clipped", "white", "lamp", "monochrome"],
)
def test_a_change_of_light_is_no_cut(change):
    assert cuts([view()] * 5 + [change(view())] * 2 + [view()] * 5) == []


def test_a_loss_of_focus_is_no_cut():
    blurs = np.interp(np.arange(40), [10, 20, 30], [0.1, 20, 0.1])
    assert cuts(cv2.GaussianBlur(view(), (0, 0), blur) for blur in blurs) == []


def test_a_pan_whose_smear_clears_is_no_cut():
    smears = np.interp(np.arange(14), [4, 10], [60, 1]).astype(int).tolist()
    assert cuts(cv2.blur(view(dx=25 * i - 175), (smear, 1)) for i, smear in enumerate(smears)) == []


def test_a_light_that_dims_over_rippling_water_is_no_cut():
    rng, water, frames = np.random.default_rng(0), 0, []
    for light in np.interp(np.arange(50), [25, 41], [1, 0.2]):
        water = 0.9 * water + rng.normal(0, 12, (27, 48))
        frames.append(light * (128 + cv2.resize(water, (WIDTH, HEIGHT))[..., None]))
    assert cuts(frames) == []


def test_a_light_that_slowly_comes_on_over_a_noisy_picture_is_no_cut():
    lights = np.interp(np.arange(50), [20, 36], [0.1, 0.35])
    assert not any(scene.cut for scene in watch((light * view() for light in lights), noise=6))


def test_a_fast_pan_is_followed_and_is_no_cut():
    scenes = watch(view(dx=dx) for dx in (0, 0, 0, 100, 240, 330, 330))
    assert [scene.warp[0, 2] for scene in scenes] == pytest.approx([0, 0, 0, 100, 140, 90, 0], abs=3)
    assert not any(scene.cut for scene in scenes)


def test_something_large_before_the_lens_is_no_cut():
    assert cuts(with_passer_by(view(), left, 600) for left in range(-750, WIDTH, 40)) == []


def test_a_change_of_resolution_stretches_windows_and_is_no_cut():
    camera = Camera(25)
    scenes = [camera.see(cv2.resize(view(), size)) for size in [(480, 270)] * 3 + [(960, 810)] * 2]
    assert [(scene.resized, scene.cut) for scene in scenes[2:]] == [
        (False, False),
        (True, False),
        (False, False),
    ]
    np.testing.assert_allclose(carried(scenes, (100, 100, 20, 40, 0)), (200, 300, 40, 120, 0))


def test_frames_keep_the_first_ones_kind():
    camera = Camera(10)
    camera.see(view()[..., 0])
    scene = camera.see(view())
    assert (scene.image.shape, scene.thumbnail.shape, scene.time) == ((270, 480), (*THUMBNAIL[::-1], 3), 0.1)


def test_copies_and_bad_input_leave_the_camera_as_it_was():
    camera = Camera(25)
    for i in range(4):
        camera.see(view(dx=3 * i), time=i)
    before = pickle.dumps(camera)
    assert copy.copy(camera).see(view(THERE)).cut
    assert not copy.copy(camera).see(view(dx=12)).cut
    with pytest.raises(ValueError, match="backwards"):
        camera.see(view(), time=1)
    with pytest.raises(ValueError, match="uint8"):
        camera.see(view() / 255)
    assert pickle.dumps(camera) == before
    np.testing.assert_array_equal(pickle.loads(before).see(view(dx=12)).warp, camera.see(view(dx=12)).warp)
