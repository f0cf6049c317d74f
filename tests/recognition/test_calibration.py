import numpy as np
import pytest
from sklearn.preprocessing import FunctionTransformer

import skappear
from skappear import ManifoldRecognizer
from skappear.recognition import fit_calibration

# A stand-in whose rows share a large offset, as many networks' do: raw cosines are all near 1.
EMBEDDER = FunctionTransformer(lambda crops: np.reshape(crops, (len(crops), -1)).astype(float))
rng = np.random.default_rng(0)


def photos(people, n_each=1):
    faces = np.repeat(people, n_each, axis=0)
    return (128 + 25 * faces + 12 * rng.normal(size=faces.shape)).clip(0, 255).astype(np.uint8)


def rows(people):
    return EMBEDDER.transform(photos(people))


@pytest.fixture(scope="module")
def calibration():
    return fit_calibration(EMBEDDER, photos(rng.normal(size=(150, 12, 12)), 3), np.repeat(range(150), 3))


@pytest.mark.parametrize("n_people", [100, 1000])
def test_strangers_are_named_at_about_the_rate_asked_for(calibration, n_people):
    people, strangers = rng.normal(size=(n_people, 12, 12)), rng.normal(size=(1000, 12, 12))
    model = ManifoldRecognizer(1, 1, calibration=calibration, false_accept_rate=0.05)
    model.fit(rows(people), range(n_people))
    assert 0.01 < np.mean([each.status == "known" for each in model.identify(rows(strangers))]) < 0.08
    assert [each.label for each in model.identify(rows(people[:50]))] == list(range(50))


def test_a_score_and_a_name_do_not_depend_on_who_else_is_enrolled(calibration):
    people = rng.normal(size=(6, 12, 12))
    enrolled, tested = rows(people), rows(people)
    alone, among = (ManifoldRecognizer(calibration=calibration).fit(enrolled[:n], range(n)) for n in (1, 6))
    np.testing.assert_allclose(alone.match_scores(tested)[:, 0], among.match_scores(tested)[:, 0], atol=1e-6)
    assert alone.threshold_ == among.threshold_


def test_a_low_threshold_names_a_stranger_but_claims_no_certainty(calibration):
    first, second = rows(rng.normal(size=(2, 12, 12)))
    model = ManifoldRecognizer(calibration=calibration, threshold=-1).fit([first], ["Ada"])
    (identity,) = model.identify([second])
    assert (identity.label, identity.probability < 0.1) == ("Ada", True)


def test_two_poor_pictures_do_not_match(calibration):
    row = rows(rng.normal(size=(1, 12, 12)))
    assert (
        calibration.compare(row / 3, row / 3).item()
        < calibration.same_face
        < calibration.compare(row / 3, row)
    )


def test_a_calibration_is_saved_with_its_model(calibration, tmp_path):
    X = rows(rng.normal(size=(3, 12, 12)))
    skappear.save(model := ManifoldRecognizer(calibration=calibration).fit(X, range(3)), tmp_path / "m.npz")
    assert skappear.load(tmp_path / "m.npz").identify(X) == model.identify(X)


def test_misuse_is_refused(calibration):
    with pytest.raises(ValueError, match="20 people"):
        fit_calibration(EMBEDDER, photos(rng.normal(size=(5, 12, 12))), range(5))
    with pytest.raises(ValueError, match="144 columns"):
        ManifoldRecognizer(calibration=calibration).fit(np.eye(3), range(3))
    with pytest.raises(ValueError, match="set threshold instead"):
        ManifoldRecognizer(false_accept_rate=0.1).fit(np.eye(3), range(3)).identify(np.eye(3))
