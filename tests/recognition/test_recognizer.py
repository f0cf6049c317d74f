import pickle

import numpy as np
import pytest
import sklearn
from sklearn.datasets import load_iris
from sklearn.model_selection import GridSearchCV, PredefinedSplit, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

import skappear
from skappear import AppearanceFeatures, ManifoldRecognizer, OnlinePoseManifold, make_streaming_pipeline
from skappear.recognition import fit_face_prior

NAMES = np.repeat(range(5), 60)


@parametrize_with_checks([ManifoldRecognizer()])
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"prior": "face"},
        {"prior": "face", "strategy": "own-frames"},
        {"prior": "face", "learning": "batch"},
        {"scoring": "distance", "transitions": False, "occlusion_weights": False},
    ],
)
def test_names_people_in_another_session(faces, options):
    model = ManifoldRecognizer(**options).fit(np.vstack(faces.seen), NAMES)
    assert model.score(np.vstack(faces.later), NAMES) > 0.85
    assert model.score(np.vstack(faces.later), NAMES, sequence=NAMES) > 0.95


def test_rows_of_few_features_are_told_apart():
    assert cross_val_score(ManifoldRecognizer(), *load_iris(return_X_y=True)).mean() > 0.9


def test_evidence_is_causal_and_ends_with_its_sequence(faces, enrol):
    model = enrol(ManifoldRecognizer(), range(3))
    both = model.predict_proba(np.vstack(faces.later[:2]), sequence=NAMES[:120])
    np.testing.assert_array_equal(both[:20], model.predict_proba(faces.later[0, :20], sequence=[0] * 20))
    np.testing.assert_array_equal(both[60:], model.predict_proba(faces.later[1], sequence=["b"] * 60))
    np.testing.assert_array_equal(both[60], model.predict_proba(faces.later[1, :1])[0])


def test_row_by_row_equals_all_at_once(faces, enrol):
    model = ManifoldRecognizer(prior="face")
    for t, person in np.ndindex(60, 2):
        model.partial_fit(faces.seen[person, [t]], [person])
    expected = enrol(ManifoldRecognizer(prior="face"), range(2)).predict_proba(faces.later[2])
    np.testing.assert_allclose(model.predict_proba(faces.later[2]), expected)


def test_no_transition_is_counted_across_names_or_sequences(faces):
    model = ManifoldRecognizer().fit(faces.seen[0, :8], list("aabbaaaa"), sequence=[0, 0, 0, 0, 0, 0, 1, 1])
    assert [manifold.transition_counts_.sum() for manifold in model.manifolds_] == [3, 1]


def test_a_new_name_is_added_to_a_loaded_model_and_leaves_the_others(faces, tmp_path):
    model = ManifoldRecognizer(prior="face").fit(np.vstack(faces.seen[:2]), np.repeat(["ann", "bo"], 60))
    skappear.save(model, tmp_path / "gallery.npz")
    loaded = skappear.load(tmp_path / "gallery.npz").partial_fit(faces.seen[2], ["Zoë-Christine"] * 60)
    assert loaded.predict(faces.later[2], sequence=[0] * 60)[-1] == "Zoë-Christine"
    for before, after in zip(model.manifolds_, loaded.manifolds_[1:], strict=True):
        np.testing.assert_array_equal(before.subspaces_.components, after.subspaces_.components)


@pytest.mark.parametrize("prior", [None, "face"])
def test_forgetting_equals_never_having_seen(faces, enrol, prior):
    model = enrol(ManifoldRecognizer(prior=prior), range(3))
    model.predict(faces.later[1])
    secret = model.manifolds_[1].subspaces_.means[0].tobytes()
    expected = enrol(ManifoldRecognizer(prior=prior), [0, 2]).predict_proba(faces.later[1])
    np.testing.assert_array_equal(model.forget(1).predict_proba(faces.later[1]), expected)
    assert secret not in pickle.dumps(model)
    with pytest.raises(ValueError, match="1 is not enrolled"):
        model.forget(1)


def test_an_emptied_gallery_knows_nobody_and_can_be_filled_again(faces, enrol):
    model = enrol(ManifoldRecognizer(), [0]).forget(0)
    assert model.stream().update(faces.later[0, 0]).status == "unknown"
    with pytest.raises(ValueError, match="enrol someone"):
        model.predict(faces.later[0])
    assert model.partial_fit(faces.seen[1], ["Ada"] * 60).predict(faces.later[1, :1]) == ["Ada"]


def test_a_large_gallery_grown_by_one_equals_one_fitted_whole():
    rng = np.random.default_rng(0)
    centres, names = rng.normal(size=(80, 64)), np.repeat(range(80), 5)
    X = centres[names] + 0.3 * rng.normal(size=(400, 64))
    grown = ManifoldRecognizer().fit(X[:-5], names[:-5])
    grown.predict(centres[:1])
    probabilities = grown.partial_fit(X[-5:], names[-5:]).predict_proba(centres)
    np.testing.assert_array_equal(probabilities, ManifoldRecognizer().fit(X, names).predict_proba(centres))
    assert probabilities.argmax(axis=1).tolist() == list(range(80))


def test_memory_does_not_grow_with_frames(enrol):
    few, many = (len(pickle.dumps(enrol(ManifoldRecognizer(), [0] * times))) for times in (1, 10))
    assert many - few < 100


@pytest.mark.parametrize("with_prior", [False, True])
def test_an_embedding_beside_the_texture_counts_whatever_its_scale_and_side(faces, with_prior):
    rng = np.random.default_rng(0)
    embedding = rng.normal(size=(5, 48))[NAMES] + 0.5 * rng.normal(size=(2, 300, 48))
    # Everyone has the same face here, so only the embedding can tell them apart.
    seen, later = np.tile(faces.seen[0], (5, 1)), np.tile(faces.later[0], (5, 1))
    for scale, side in (1e-4, 1), (1e4, -1):
        X, X_later = (
            np.hstack([rows, scale * e][::side]) for rows, e in zip((seen, later), embedding, strict=True)
        )
        prior = OnlinePoseManifold().fit(X[:120], subject=NAMES[:120]).to_prior() if with_prior else None
        columns = np.hstack([AppearanceFeatures().get_feature_names_out(), ["mine"] * 48][::side])
        model = ManifoldRecognizer(prior=prior).fit(X[120:], NAMES[120:], feature_names=columns)
        assert [len(view.columns) for view in model.views_] == [seen.shape[1], 48]
        assert model.score(X_later[120:], NAMES[120:]) > 0.95


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda X: (X * np.nan, [0] * 60, {}), "NaN"),
        (lambda X: (X[:, :9], [0] * 60, {}), "features"),
        (lambda X: (X, [0] * 59, {}), "one value for each"),
        (lambda X: (X, ["Ada"] * 60, {}), "all text or all numbers"),
        (lambda X: (X, [7] * 60, {"sequence": [0]}), "sequence"),
    ],
)
def test_a_failed_partial_fit_changes_nothing(faces, enrol, spoil, message):
    model = enrol(ManifoldRecognizer(), [0])
    before, (X, y, extra) = pickle.dumps(model), spoil(faces.seen[1])
    with pytest.raises(ValueError, match=message):
        model.partial_fit(X, y, **extra)
    assert pickle.dumps(model) == before


@pytest.mark.parametrize(
    "options", [{"scoring": "x"}, {"learning": "x"}, {"strategy": "x"}, {"frame_rate": 0}, {"n_poses": 0}]
)
def test_bad_parameters_are_refused_by_name(faces, enrol, options):
    with pytest.raises(ValueError, match=next(iter(options))):
        enrol(ManifoldRecognizer(**options), [0])


def test_grid_search_keeps_a_prior_and_passes_sequences(faces):
    prior = fit_face_prior(AppearanceFeatures(), faces.crops[4, 0], faces.pose[4, 0], [4] * 60)
    crops = faces.crops[:2, :, :20].reshape(80, 64, 64, 3)
    names, session = np.repeat([0, 1], 40), np.tile(np.repeat([0, 1], 20), 2)
    pipeline = make_pipeline(AppearanceFeatures(), ManifoldRecognizer(prior=prior))
    search = GridSearchCV(pipeline, {"manifoldrecognizer__n_components": [2, 5]}, cv=PredefinedSplit(session))
    with sklearn.config_context(enable_metadata_routing=True):
        search.fit(crops, names, sequence=session)
        assert (search.best_estimator_.predict(crops, sequence=names) == names).all()
    assert search.best_score_ > 0.8
    assert search.best_estimator_[-1].prior_ is prior


def test_streaming_pipeline_equals_its_steps(faces, enrol):
    pipeline = make_streaming_pipeline(AppearanceFeatures(), ManifoldRecognizer())
    for person in range(3):
        pipeline.partial_fit(faces.crops[person, 0], [person] * 60)
    by_crop, by_row = pipeline.forget(2).stream(), enrol(ManifoldRecognizer(), range(2)).stream()
    assert list(map(by_crop.update, faces.crops[0, 1])) == list(map(by_row.update, faces.later[0]))


def test_a_search_that_would_score_stills_is_refused(faces):
    X, names = np.vstack(faces.seen[:2]), NAMES[:120]
    with pytest.raises(ValueError, match="enable_metadata_routing"):
        GridSearchCV(ManifoldRecognizer(), {"n_poses": [2]}, cv=2).fit(X, names, sequence=names)
    with sklearn.config_context(enable_metadata_routing=True):
        stills = ManifoldRecognizer().set_score_request(sequence=False)
        assert GridSearchCV(stills, {"n_poses": [2]}, cv=2).fit(X, names, sequence=names).best_score_ > 0.5


@pytest.mark.parametrize("before", [0, 4, 9])
def test_texture_is_found_among_columns_without_names(faces, before):
    other = np.random.default_rng(0).normal(size=(60, 9))
    model = ManifoldRecognizer().fit(
        np.hstack([other[:, :before], faces.seen[0], other[:, before:]]), [0] * 60
    )
    assert [(view.kind, len(view.columns)) for view in model.views_] == [("texture-1", 1536), (None, 9)]
    assert model.views_[0].columns[0] == before


def test_the_order_of_poses_tells_apart_two_who_look_alike():
    rng = np.random.default_rng(0)
    poses = 3 * rng.normal(size=(4, 40))

    def clip(step):
        return poses[step * np.arange(80) % 4] + rng.normal(size=(80, 40))

    names, clips = np.repeat([0, 1] * 5, 80), np.repeat(range(10), 80)
    tested = np.vstack([clip(step) for step in [1, -1] * 5])
    model = ManifoldRecognizer(4, 2, learning="batch").fit(np.vstack([clip(1), clip(-1)]), names[:160])
    assert model.score(tested, names, sequence=clips) > 0.97
    assert model.set_params(transitions=False).score(tested, names, sequence=clips) < 0.8


def test_match_scores_rank_as_predict_and_put_strangers_below_the_threshold(faces, enrol):
    model = enrol(ManifoldRecognizer(prior="face"), range(3))
    own, strangers = (
        model.decision_function(np.vstack(faces.later[part])) for part in (slice(3), slice(3, 5))
    )
    np.testing.assert_array_equal(own.argmax(axis=1), model.predict(np.vstack(faces.later[:3])))
    assert np.median(strangers.max(axis=1)) < model.threshold_ < np.median(own.max(axis=1))
    assert (
        model.set_params(false_accept_rate=1e-4).threshold_
        > model.set_params(false_accept_rate=0.1).threshold_
    )


@pytest.mark.parametrize("prior", [None, "face"])
def test_renaming_moves_a_person_and_merging_joins_two(faces, prior):
    model = ManifoldRecognizer(prior=prior).fit(np.vstack(faces.seen[:3]), np.repeat(["a", "b", "c"], 60))
    model.rename("a", "Zoë-Christine").rename("b", "c")
    assert model.classes_.tolist() == ["Zoë-Christine", "c"]
    assert model.score(np.vstack(faces.seen[:3]), np.repeat(["Zoë-Christine", "c", "c"], 60)) > 0.95
