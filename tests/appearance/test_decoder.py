import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.interpolate import RBFInterpolator
from sklearn.utils.estimator_checks import parametrize_with_checks

from skappear import RBFAppearanceDecoder


def sample(n, seed=0):
    codes = np.random.default_rng(seed).uniform(-1, 1, (n, 3))
    return codes, np.sin(codes @ np.random.default_rng(9).normal(size=(3, 12)))


@parametrize_with_checks([RBFAppearanceDecoder()])
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("kernel", ["thin-plate", "cubic", "linear", "gaussian"])
def test_equals_scipys_interpolator_and_meets_the_side_conditions(kernel):
    (codes, images), (new, _) = sample(30), sample(10, seed=1)
    decoder = RBFAppearanceDecoder(kernel).fit(codes, images)
    name, epsilon = kernel.replace("thin-plate", "thin_plate_spline"), codes.var(axis=0).sum() ** -0.5
    expected = RBFInterpolator(codes, images, kernel=name, epsilon=epsilon, degree=1)
    assert_allclose(decoder.predict(new), expected(new), atol=1e-5)
    assert_allclose(decoder.predict(codes), images, atol=1e-6)
    assert_allclose(np.column_stack([np.ones(30), decoder.centres_]).T @ decoder.coef_, 0, atol=1e-9)


def test_fewer_centres_still_fit():
    (codes, images), (new, truth) = sample(300), sample(50, seed=1)
    decoder = RBFAppearanceDecoder("cubic", n_centres=60).fit(codes, images)
    assert len(decoder.centres_) == 60
    assert np.std(decoder.predict(new) - truth) < 0.05


@pytest.mark.parametrize("gap", [0, 1e-8, 1e-4, 1e-2, 3e-2])
def test_nearly_equal_codes_with_different_images_do_not_blow_up(gap):
    codes, images = sample(30)
    codes[1] = codes[0] + gap
    assert np.abs(RBFAppearanceDecoder().fit(codes, images).predict(sample(500, seed=1)[0])).max() < 4


@pytest.mark.parametrize("thickness", [0, 1e-7])
@pytest.mark.parametrize("rank", [1, 2])
def test_flat_codes(rank, thickness):
    codes = sample(30)[0]
    codes[:, rank:] *= thickness
    images = np.sin(2 * codes[:, :1] + codes[:, 1:2]) + 1e-3 * sample(30, seed=2)[1]
    decoder = RBFAppearanceDecoder().fit(codes, images)
    assert_allclose(decoder.predict(codes), images, atol=0.01)
    assert np.abs(decoder.predict(sample(50, seed=1)[0])).max() < 3


def test_one_repeated_code_gives_the_mean_image_in_its_shape():
    images = sample(7)[1].reshape(7, 2, 2, 3)
    assert_allclose(
        RBFAppearanceDecoder().fit(np.full((7, 3), 0.1), images).predict([[1, 2, 3]])[0], images.mean(0)
    )


def test_partial_fit_equals_a_fit_of_its_window_and_survives_bad_input():
    codes, images = sample(40)
    decoder = RBFAppearanceDecoder(window=25)
    for i in range(40):
        decoder.partial_fit(codes[i : i + 1], images[i : i + 1])
    with pytest.raises(ValueError, match="shape"):
        decoder.partial_fit(codes, images[:, :5])
    assert_array_equal(
        decoder.predict(codes), RBFAppearanceDecoder().fit(codes[15:], images[15:]).predict(codes)
    )
