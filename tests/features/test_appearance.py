import cv2
import numpy as np
import pytest
from scipy import ndimage
from sklearn.base import clone
from sklearn.utils.estimator_checks import parametrize_with_checks
from sklearn.utils.validation import validate_data

from skappear import AppearanceFeatures
from skappear.datasets import make_faces
from skappear.features import RECIPES, TEXTURE, unaltered_recipe


@pytest.fixture(scope="module")
def crops():
    return make_faces(4, 3, n_sessions=1, size=64).images


def test_pixels_are_the_standardised_19_by_19_image():
    image = np.random.default_rng(0).integers(0, 256, (19, 19), np.uint8)
    row = AppearanceFeatures("pixels-1").transform([image])[0]
    np.testing.assert_allclose(row, (image.ravel() - image.mean()) / image.std(), atol=1e-5)


def test_texture_equals_a_plain_implementation():
    image = np.random.default_rng(0).integers(0, 256, (64, 64), np.uint8)
    t = np.arange(-4, 5) / 1.4
    bell = np.exp(-t * t / 2) / np.exp(-t * t / 2).sum()
    filters = bell, t * bell, (t * t - np.average(t * t, weights=bell)) * bell
    codes = np.zeros(image.shape, int)
    for across, down in (0, 1), (1, 1), (0, 2), (2, 0), (1, 2), (2, 1):
        kernel = np.outer(filters[down], filters[across])
        codes = 2 * codes + (ndimage.correlate(np.log(image + 4.0), kernel, mode="mirror") > 1e-4)
    rows, columns = (
        np.maximum(1 - abs((np.arange(64) + 0.5) * n / 64 - 0.5 - np.arange(n)[:, None]), 0) for n in (6, 4)
    )
    counts = np.einsum("iy,jx,yxc->ijc", rows, columns, np.eye(64)[codes], optimize=True)
    shares = counts / counts.sum(axis=2, keepdims=True)
    np.testing.assert_allclose(AppearanceFeatures().transform([image])[0] ** 2, shares.ravel(), atol=1e-5)


def test_texture_withstands_side_light_better_than_pixels(crops):
    lit = (crops * np.linspace(0.25, 1, 64)[:, None]).astype(np.uint8)

    def change(recipe):
        before, after = (AppearanceFeatures(recipe).transform(each) for each in (crops, lit))
        return ((after - before) ** 2).mean() / before.var(axis=0).mean()

    assert change("texture-1") < change("pixels-1") / 2


@pytest.mark.parametrize("recipe", RECIPES)
def test_every_layout_of_the_same_crops_gives_the_same_rows(recipe, crops):
    features = AppearanceFeatures(recipe)
    grey = np.array([cv2.cvtColor(crop, cv2.COLOR_BGR2GRAY) for crop in crops])
    expected = features.fit_transform(crops)
    assert expected.shape == (len(crops), RECIPES[recipe].n_features)
    assert unaltered_recipe(expected) == recipe
    assert len(features.get_feature_names_out()) == expected.shape[1]
    alpha = np.concatenate([crops, grey[..., None]], axis=3)
    for X in grey, list(crops), iter(crops), alpha, np.asfortranarray(grey), grey.astype(np.uint16) * 257:
        np.testing.assert_array_equal(features.transform(X), expected)
    for X in crops / 255, grey.astype(np.float32), grey.astype(int):
        np.testing.assert_array_equal(features.transform(X), expected)
    np.testing.assert_array_equal(features.transform(crops[0]), expected[:1])


@pytest.mark.parametrize("recipe", RECIPES)
def test_flat_and_odd_crops_give_finite_rows(recipe):
    crops = [np.full(shape, 255, np.uint8) for shape in [(1, 1), (5, 300), (200, 90, 3)]]
    assert np.isfinite(AppearanceFeatures(recipe).transform(crops)).all()


@pytest.mark.parametrize(
    ("X", "message"),
    [
        ([], "no crops"),
        (None, "stack or list"),
        (np.zeros((64, 64), np.uint8), r"pass \[crop\]"),
        ([np.zeros((0, 8), np.uint8)], "shape"),
        (np.zeros((2, 8, 8), bool), "uint8"),
        (np.full((2, 8, 8), np.nan), "0..1 or 0..255"),
        (np.full((2, 8, 8), 4000), "0..1 or 0..255"),
        (np.linspace(-3, 3, 128).reshape(2, 8, 8), "0..1 or 0..255"),
    ],
)
def test_bad_crops_are_refused(X, message):
    with pytest.raises(ValueError, match=message):
        AppearanceFeatures().transform(X)


def test_an_unknown_recipe_is_refused_with_the_known_ones():
    with pytest.raises(ValueError, match=TEXTURE.name):
        clone(AppearanceFeatures("hog")).fit()


class RowsAsCrops(AppearanceFeatures):
    """scikit-learn's checks make tables only, so this draws each row as a crop and changes nothing else."""

    def fit(self, X, y=None):
        return super().fit(self.draw(validate_data(self, X)))

    def transform(self, X):
        return super().transform(self.draw(validate_data(self, X, reset=False)))

    def draw(self, rows):
        return (128 + 100 * np.sin(rows[:, :, None] * np.arange(1.0, 9))).astype(np.uint8)

    def __sklearn_tags__(self):
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = True
        return tags


@parametrize_with_checks([RowsAsCrops(recipe) for recipe in RECIPES])
def test_estimator_checks(estimator, check):
    check(estimator)
