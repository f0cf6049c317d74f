import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.decomposition import PCA
from sklearn.manifold import Isomap, LocallyLinearEmbedding, SpectralEmbedding

from skappear import DynamicAppearanceModel, load, save
from skappear.appearance import from_ycbcr420, mean_shift, prepare_walk, to_ycbcr420
from skappear.datasets import load_weizmann, make_walker


def gait(times, period=18.4, noise=2.0):
    """A blob that circles once a period."""
    phase = 2 * np.pi * np.asarray(times)[:, None, None] / period
    y, x = np.mgrid[:20, :16]
    images = 30 + 200 * np.exp(-((x - 8 - 4 * np.cos(phase)) ** 2 + (y - 10 - 5 * np.sin(phase)) ** 2) / 18)
    return images + noise * np.random.default_rng(len(times)).normal(size=images.shape)


def rms(values):
    return np.sqrt(np.mean(np.square(values)))


def test_the_default_embedding_is_scikit_learns_lle():
    frames = gait(range(37))
    codes = LocallyLinearEmbedding(n_neighbors=6, n_components=3, reg=0.1).fit_transform(
        frames.reshape(37, -1)
    )
    assert_allclose(np.abs(DynamicAppearanceModel().fit(frames).codes_), np.abs(codes) * 37**0.5, atol=1e-5)


@pytest.mark.parametrize(
    "embedding",
    [
        None,
        PCA(3),
        Isomap(n_neighbors=6, n_components=3),
        SpectralEmbedding(3, n_neighbors=8, random_state=0),
        LocallyLinearEmbedding(n_neighbors=12, n_components=2, method="hessian"),
    ],
)
def test_forecasts_beat_the_mean_and_the_last_frame(embedding):
    seen, following = np.split(gait(range(60)), [37])
    forecast = DynamicAppearanceModel(embedding).fit(seen).forecast(23)
    assert rms(forecast - following) < 0.5 * min(rms(seen.mean(0) - following), rms(seen[-1] - following))


@pytest.mark.filterwarnings("ignore:Graph is not fully connected")
def test_an_embedding_may_choose_its_own_number_of_neighbours():
    model = DynamicAppearanceModel(SpectralEmbedding(3, random_state=0)).fit(gait(range(37)))
    assert model.codes_.shape == (37, 3)
    assert np.isfinite(model.forecast(5)).all()


def test_colour_crops_with_gaps_keep_their_shape_range_and_clock():
    times = np.r_[5:20, 26:50]
    crops = (gait(range(70))[..., None] * [1, 0.5, 0.2]).astype(np.uint8)
    model = DynamicAppearanceModel().fit(list(crops[times]), times=times)
    assert_array_equal(model.forecast(20), model.predict(range(50, 70)))
    assert rms(model.forecast(20) - crops[50:]) < 5
    assert rms(model.inverse_transform(model.transform(crops[60])) - crops[60]) < 5
    assert crops.min() <= model.forecast(20).min() <= model.forecast(20).max() <= crops.max()


@pytest.mark.parametrize("noise", [0, 3])
def test_standing_still_gives_a_still_model_until_the_walk_begins(noise):
    frames = gait(np.zeros(50), noise=noise)
    model = DynamicAppearanceModel().fit(frames[:37])
    assert model.is_still_
    assert_allclose(model.forecast(9), [frames[:37].mean(axis=0)] * 9)
    assert model.is_consistent(frames[37:])
    assert not model.is_consistent(gait(range(10)))
    assert rms(model.partial_fit(gait(range(70))).forecast(10) - gait(range(70, 80))) < 8


def test_six_frames_repeated_are_forecast():
    frames = np.tile(gait(range(6), period=6), (50, 1, 1))
    assert (
        rms(DynamicAppearanceModel().fit(frames).forecast(12) - frames[:12]) < 0.7 * frames.std(axis=0).max()
    )


def test_too_few_frames_is_an_error_that_states_the_minimum():
    with pytest.raises(ValueError, match="At least 8 frames"):
        DynamicAppearanceModel().fit(gait(range(4)))


def test_a_steady_gait_keeps_its_embedding_and_its_size():
    frames = gait(range(140))
    model = DynamicAppearanceModel().fit(frames[:37])
    codes = model.transform(frames[:5])
    size = len(pickle.dumps(model.partial_fit(frames[37:70])))
    model.partial_fit(frames[70:120])
    assert model.n_invalidations_ == 0
    assert_array_equal(model.transform(frames[:5]), codes)
    assert len(pickle.dumps(model)) < 1.1 * size
    assert rms(model.forecast(20) - frames[120:]) < 8


@pytest.mark.parametrize("embedding", [None, Isomap(n_neighbors=9, n_components=3)])
def test_a_new_gait_is_identified_after_the_alarm(embedding):
    run = gait(37 * 11 / 18.4 + np.arange(70), period=11)
    model = DynamicAppearanceModel(embedding).fit(gait(range(37)))
    assert model.partial_fit(run[:16]).n_invalidations_ == 1
    assert rms(model.partial_fit(run[16:55]).forecast(15) - run[55:]) < 10


@pytest.mark.parametrize("gap", [30, 145, 10_000])
def test_learning_goes_on_after_a_gap(gap):
    times = 37 + gap + np.arange(60)
    model = DynamicAppearanceModel().fit(gait(range(37))).partial_fit(gait(times[:45]), times=times[:45])
    assert rms(model.forecast(15) - gait(times[45:])) < 8


def test_a_failed_partial_fit_changes_nothing():
    model = DynamicAppearanceModel().fit(gait(range(37)))
    before = model.forecast(3)
    for crops, times in [(np.zeros((2, 9, 9)), None), (gait([37]) * np.nan, None), (gait([37]), [36])]:
        with pytest.raises(ValueError, match=r"features|NaN|increasing"):
            model.partial_fit(crops, times=times)
    assert_array_equal(model.forecast(3), before)


def test_survives_a_model_file(tmp_path):
    model = DynamicAppearanceModel().fit(gait(range(37)))
    save(model, tmp_path / "model.npz")
    loaded, more = load(tmp_path / "model.npz"), gait(range(37, 45))
    assert_allclose(loaded.partial_fit(more).forecast(5), model.partial_fit(more).forecast(5))


def test_mean_shift_centres_a_window_between_pixels():
    mask = np.zeros((60, 60), bool)
    mask[20:41, 30:40] = True
    assert_allclose(mean_shift(mask, (26, 22, 20, 30, 0)), (35, 30.5, 20, 30, 0), atol=0.1)


def test_ycbcr420_halves_an_image_and_keeps_its_colours():
    image = np.kron(np.random.default_rng(0).integers(0, 256, (4, 3, 3)), np.ones((2, 2, 1))).astype(np.uint8)
    assert to_ycbcr420(image).size == image.size / 2
    assert_allclose(from_ycbcr420(to_ycbcr420(image)), image, atol=3)


def test_a_prepared_walk_is_centred_and_has_the_walkers_period():
    scene = make_walker(70, period=22, tree=False)
    walk = prepare_walk(scene.frames)
    boxes = scene.boxes[walk.times]
    assert len(walk.times) > 60
    assert_allclose(walk.windows[:, :2], boxes[:, :2] + boxes[:, 2:] / 2, atol=0.1 * boxes[0, 3])
    model = DynamicAppearanceModel().fit(walk.images, times=walk.times)
    assert 2 * np.pi / model.dynamics_.frequency_ == pytest.approx(11, rel=0.02)
    with pytest.raises(ValueError, match="Nothing moves"):
        prepare_walk([scene.frames[0]] * 9)


@pytest.fixture(scope="module")
def walks(data_home):
    return load_weizmann(action="walk", min_frames=65)


def test_real_walks_are_forecast(walks):
    code_errors = []
    for frames in walks.values():
        seen, following = np.split(frames.astype(float), [37])
        model = DynamicAppearanceModel().fit(seen)
        assert rms(model.forecast(len(following)) - following) < rms(seen.mean(axis=0) - following)
        code_errors.append(rms(model.dynamics_.forecast(len(following)) - model.transform(following)))
    assert np.median(code_errors) < 0.47


def test_a_real_run_raises_the_alarm_and_a_continuing_walk_does_not(walks):
    def padded(frames):
        extra = np.subtract((130, 100), frames.shape[1:])
        return np.pad(frames, [(0, 0), *zip(extra // 2, extra - extra // 2, strict=True)])[:, ::2, ::2]

    runs = load_weizmann(action="run")
    for name, frames in walks.items():
        model = DynamicAppearanceModel().fit(padded(frames[:37]))
        assert model.is_consistent(padded(frames[37:57]))
        assert not model.is_consistent(padded(runs[name.replace("walk", "run")][:24]))
