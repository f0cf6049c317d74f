import json
import zipfile

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.decomposition import PCA
from sklearn.frozen import FrozenEstimator
from sklearn.manifold import Isomap
from sklearn.pipeline import make_pipeline, make_union

from skappear import (
    AppearanceFeatures,
    CFDynamicsIdentifier,
    DynamicAppearanceModel,
    IncrementalSubspace,
    ManifoldRecognizer,
    ManifoldTracker,
    OnlinePoseManifold,
    PosePrior,
    RBFAppearanceDecoder,
    load,
    make_streaming_pipeline,
    save,
)
from skappear.datasets import make_faces
from skappear.io import ModelFileError, read_archive, write_archive
from skappear.manifold import FACE_PRIORS, face_prior

FACES = make_faces(n_people=3, n_frames=20, n_sessions=1)
NAMES = np.array(["ann", "bo", "Zoë-Christine"])[FACES.subject]
ROWS = np.random.default_rng(0).normal(size=(60, 12)) + FACES.subject[:, None]
PHASE = np.arange(60)[:, None] * 2 * np.pi / 14.3
WAVES = np.cos(PHASE + np.array([0, 1.5]))
GAIT = (127 + 100 * np.cos(PHASE + np.linspace(0, 5, 48))).reshape(60, 8, 6).astype(np.uint8)


def prior():
    return OnlinePoseManifold(2, 3).fit(ROWS, subject=FACES.subject).to_prior()


def frozen_subspace():
    return FrozenEstimator(IncrementalSubspace().fit(AppearanceFeatures().transform(FACES.images)))


def forecast(model):
    return model.forecast(5)


# Each is a model, its data, and a question to ask it.
CASES = {
    "subspace": (lambda: IncrementalSubspace(3), (ROWS,), lambda model: model.transform(ROWS)),
    "manifold": (
        lambda: OnlinePoseManifold(2, 3, random_state=np.random.RandomState(1)),
        (ROWS,),
        lambda model: model.score_samples(ROWS),
    ),
    "manifold with a prior": (
        lambda: OnlinePoseManifold(prior=prior()),
        (ROWS,),
        lambda model: model.score_samples(ROWS),
    ),
    "recogniser": (ManifoldRecognizer, (ROWS, NAMES.astype(object)), lambda model: model.predict_proba(ROWS)),
    "streaming pipeline": (
        lambda: make_streaming_pipeline(AppearanceFeatures(), ManifoldRecognizer(prior="face")),
        (FACES.images, NAMES),
        lambda model: model.predict_proba(FACES.images),
    ),
    "union": (
        lambda: make_streaming_pipeline(
            make_union(
                AppearanceFeatures("pixels-1"), make_pipeline(AppearanceFeatures(), frozen_subspace())
            ),
            ManifoldRecognizer(),
        ),
        (FACES.images, FACES.subject),
        lambda model: model.predict_proba(FACES.images),
    ),
    "dynamics": (CFDynamicsIdentifier, (WAVES,), lambda model: model.forecast_bounds(5)),
    "decoder": (RBFAppearanceDecoder, (WAVES, ROWS), lambda model: model.predict(WAVES / 2)),
    "gait": (DynamicAppearanceModel, (GAIT,), forecast),
    "gait by Isomap": (lambda: DynamicAppearanceModel(Isomap(n_neighbors=8)), (GAIT,), forecast),
}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.npz"


def reloaded(model, path):
    save(model, path)
    return load(path)


@pytest.mark.parametrize("case", CASES)
def test_a_loaded_model_answers_and_learns_as_the_original(case, path):
    make, data, ask = CASES[case]
    original = reloaded(make(), path).fit(*(part[:45] for part in data))
    copy = reloaded(original, path)
    assert type(copy) is type(original)
    assert vars(clone(copy)).keys() == vars(clone(original)).keys()
    np.testing.assert_array_equal(ask(copy), ask(original))
    for model in (original, copy):
        model.partial_fit(*(part[45:] for part in data))
    np.testing.assert_allclose(ask(copy), ask(original), rtol=1e-6, atol=1e-9)


def test_priors_come_back_equal_and_read_only(path):
    copy = reloaded(prior(), path)
    assert copy == prior()
    assert not copy.subspaces.means.flags.writeable
    assert load(FACE_PRIORS / "pixels-1.npz") == face_prior("pixels-1")


def test_the_face_prior_is_stored_once_and_not_by_its_name(path):
    model = make_pipeline(AppearanceFeatures("pixels-1"), ManifoldRecognizer(prior="face"))
    copy = reloaded(model.fit(FACES.images, NAMES), path)
    header = json.dumps(read_archive(path)[0])
    assert '"face"' not in header
    assert header.count('"PosePrior"') == 1
    assert isinstance(copy[-1].prior, PosePrior)
    assert model[-1].prior == "face"


def test_a_new_name_after_loading_is_not_cut_short(path):
    first = FACES.subject < 2
    model = reloaded(ManifoldRecognizer().fit(ROWS[first], NAMES[first].tolist()), path)
    assert "Zoë-Christine" in reloaded(model.partial_fit(ROWS[~first], NAMES[~first]), path).classes_


@pytest.mark.parametrize(
    ("model", "named"),
    [
        (make_pipeline(AppearanceFeatures(), PCA(), ManifoldRecognizer()), r"'pca'.*PCA"),
        (make_pipeline(Isomap().fit(ROWS[:20]), ManifoldRecognizer()), "Isomap"),
        (type("ManifoldRecognizer", (ManifoldRecognizer,), {})(), "ManifoldRecognizer"),
        (ManifoldTracker(), "ManifoldTracker.*pickle"),
        ({"a": 1}, "dict"),
    ],
)
def test_anything_else_is_refused_by_name(model, named, path):
    path.write_text("earlier")
    with pytest.raises(TypeError, match=named):
        save(model, path)
    assert path.read_text() == "earlier"


@pytest.mark.parametrize("name", ["os.system", "ManifoldTracker", "Popen"])
def test_a_file_can_name_no_other_class(name, path):
    write_archive(path, {"objects": [{"class": name, "state": {}}]}, {})
    with pytest.raises(ModelFileError, match=name):
        load(path)


def test_a_file_brings_no_cache_folder(path):
    write_archive(path, {"objects": [{"class": "Pipeline", "state": {"steps": [], "memory": "cache"}}]}, {})
    assert load(path).memory is None


def test_a_parameter_that_a_file_lacks_takes_its_default(path):
    write_archive(path, {"objects": [{"class": "IncrementalSubspace", "state": {"n_components": 4}}]}, {})
    assert load(path).get_params() == IncrementalSubspace(4).get_params()


def places(node):
    """Every container in a JSON tree, with each of its keys."""
    keys = node if isinstance(node, dict) else range(len(node)) if isinstance(node, list) else ()
    return [place for key in keys for place in [(node, key), *places(node[key])]]


WORDS = st.sampled_from(
    ["ref", "scalar", "tuple", "dict", "float", "random", "shape", "pool", "start", "f8", "Pipeline"]
)
JSON = st.recursive(
    st.none() | st.integers(-2, 40) | st.integers() | st.floats() | WORDS,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(WORDS, inner, max_size=2),
    max_leaves=3,
)


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    path = tmp_path_factory.mktemp("fuzz") / "sound.npz"
    save(make_pipeline(ManifoldRecognizer(prior=prior())).fit(ROWS, NAMES), path)
    return path


@settings(max_examples=200)
@given(st.integers(0, 10**6), JSON)
def test_an_edited_header_is_refused(sound, index, value):
    with zipfile.ZipFile(sound) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    header = json.loads(members["header.json"])
    everywhere = places(header["content"])
    container, key = everywhere[index % len(everywhere)]
    before, container[key] = container[key], value
    edited = sound.with_name("edited.npz")
    with zipfile.ZipFile(edited, "w") as archive:
        for name, content in (members | {"header.json": json.dumps(header)}).items():
            archive.writestr(name, content)
    if json.dumps(before) != json.dumps(value):
        with pytest.raises(ModelFileError, match="damaged"):
            load(edited)


@settings(max_examples=200)
@given(st.integers(0, 10**6), JSON)
def test_a_well_sealed_but_wrong_header_raises_nothing_else(sound, index, value):
    header, pools = read_archive(sound)
    everywhere = places(header)
    container, key = everywhere[index % len(everywhere)]
    container[key] = value
    write_archive(forged := sound.with_name("forged.npz"), header, pools)
    try:
        assert hasattr(load(forged), "get_params")
    except ModelFileError as error:
        assert str(forged) in str(error)
