import os
import pickle
import subprocess
import sys

import numpy as np
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.decomposition import PCA
from sklearn.metrics import adjusted_rand_score
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from skappear import OnlinePoseManifold

TOUR = np.repeat([0, 1, 0, 2, 0, 1], 20)
NEWCOMER = 99


@parametrize_with_checks([OnlinePoseManifold()])
def test_estimator_checks(estimator, check):
    check(estimator)


def test_batch_fit_is_pca_of_each_pose(film):
    X = film(0, TOUR)
    manifold = OnlinePoseManifold(n_components=4).fit(X, TOUR + 10)
    assert manifold.poses_.tolist() == [10, 11, 12]
    assert_array_equal(manifold.predict(X), TOUR + 10)
    for pose in range(3):
        pca = PCA(4).fit(X[pose == TOUR])
        residues = X - pca.inverse_transform(pca.transform(X))
        assert_allclose(manifold.transform(X)[:, pose], np.linalg.norm(residues, axis=1))


def test_k_means_finds_the_poses_without_labels(film):
    X = film(0, TOUR)
    assert adjusted_rand_score(TOUR, OnlinePoseManifold(n_poses=3).fit(X).predict(X)) == 1


def test_exemplars_are_mean_rows_and_a_missing_one_is_estimated():
    X, poses, people = np.array([[0.0], [2], [10], [4]]), [0, 0, 1, 0], ["ann", "ann", "ann", "bo"]
    exemplars = OnlinePoseManifold().fit(X, poses, subject=people).exemplars_
    assert_allclose(exemplars[..., 0], [[1, 4], [10, 12]])


def test_transitions_start_uniform_and_are_counted_within_sequences(film, prior):
    poses, sequence = [0, 0, 1, 2, 2, 0], list("aaabbb")
    X = film(NEWCOMER, poses)
    first = OnlinePoseManifold(prior=prior).partial_fit(X[:1])
    assert_allclose(first.transition_matrix_, np.full((3, 3), 1 / 3))

    row_by_row = OnlinePoseManifold(prior=prior)
    for t in range(6):
        row_by_row.partial_fit(X[[t]], sequence=sequence[t : t + 1])
    for manifold in (
        row_by_row,
        OnlinePoseManifold(prior=prior).fit(X, sequence=sequence),
        OnlinePoseManifold().fit(X, poses, sequence=sequence),
        OnlinePoseManifold().fit(X, poses, subject=sequence),
    ):
        assert_allclose(manifold.transition_matrix_, [[0.4, 0.4, 0.2], [1 / 3] * 3, [0.4, 0.2, 0.4]])


def test_transitions_settle_an_ambiguous_row_only_within_a_sequence():
    manifold = OnlinePoseManifold().fit(np.array([[-4.0], [-2]] * 20 + [[2], [4]] * 20), [0] * 40 + [1] * 40)
    X = np.array([[-3], [0.05], [0.05]])
    assert manifold.predict(X).tolist() == [0, 1, 1]
    assert manifold.predict(X, sequence=[7, 7, 8]).tolist() == [0, 0, 1]


def test_synthesis_teaches_poses_never_seen(film, prior):
    frontal, unseen = film(NEWCOMER, [0] * 40), film(NEWCOMER, [1] * 40).mean(axis=0)

    def learn(strategy="synthesis"):
        return OnlinePoseManifold(prior=prior, prior_weight=3, strategy=strategy).fit(frontal).subspaces_

    generic = prior.subspaces.means[1]
    assert np.linalg.norm(learn().means[1] - unseen) < 0.4 * np.linalg.norm(generic - unseen)
    assert_array_equal(learn(strategy="nearest").means[1], generic)
    assert learn(strategy="nearest").counts.tolist() == [43, 3, 3]
    own = learn(strategy="own-frames")
    assert own.counts.tolist() == [40, 0, 0]
    assert_allclose(own.means[0], frontal.mean(axis=0))


def test_synthetic_rows_fade(film, prior):
    manifold = OnlinePoseManifold(prior=prior, prior_weight=10, synthesis_half_life=1).fit(
        film(NEWCOMER, [0] * 50)
    )
    assert manifold.subspaces_.counts == pytest.approx([60, 12, 12], abs=0.01)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_with_no_prior_poses_open_as_they_are_met(film, dtype):
    X = film(0, TOUR).astype(dtype)
    manifold = OnlinePoseManifold().partial_fit(X[:20])
    assert np.count_nonzero(manifold.subspaces_.counts) == 1
    assert_allclose(manifold.predict_proba(X), [[1, 0, 0, 0, 0]] * len(X))
    assert np.isfinite(manifold.transform(X)).all()
    manifold.partial_fit(X[20:])
    assert manifold.subspaces_.counts.tolist() == [60, 40, 20, 0, 0]
    assert_array_equal(manifold.predict(X), TOUR)
    assert_allclose(manifold.transition_matrix_.sum(axis=1), 1)
    assert manifold.to_prior().poses.tolist() == [0, 1, 2]


def test_the_closest_poses_merge_to_make_room():
    centres = np.repeat(np.array([0, 3, 50])[:, None] * np.ones(40), 20, axis=0)
    X = centres + np.random.default_rng(0).normal(size=centres.shape)
    manifold = OnlinePoseManifold(n_poses=2).partial_fit(X)
    assert sorted(manifold.subspaces_.counts) == pytest.approx([20, 40])
    assert adjusted_rand_score([0] * 40 + [1] * 20, manifold.predict(X)) == 1
    assert manifold.transition_counts_.sum() == 59


@pytest.mark.parametrize("method", ["fit", "partial_fit"])
def test_identical_rows_give_finite_results(method):
    manifold = getattr(OnlinePoseManifold(), method)(np.ones((30, 20)))
    assert np.isfinite(manifold.score_samples(np.eye(20))).all()
    assert_allclose(manifold.predict_proba(np.eye(20)).sum(axis=1), 1)


@pytest.mark.parametrize("with_prior", [False, True])
def test_batches_and_pickling_do_not_matter_and_memory_is_flat(film, prior, with_prior):
    X = film(NEWCOMER, np.tile(TOUR, 5))
    whole = OnlinePoseManifold(prior=prior if with_prior else None, forgetting=0.01)
    saved = pickle.dumps(sklearn.clone(whole).partial_fit(X[:7]))
    parts = pickle.loads(saved)
    for row in X[7:]:
        parts.partial_fit(row[None])
    assert_array_equal(parts.score_samples(X), whole.partial_fit(X).score_samples(X))
    assert len(pickle.dumps(parts)) < len(saved) + 200


def test_a_weight_counts_as_repeated_rows(film):
    X, poses = film(0, [0, 0, 1, 1]), np.array([0, 0, 1, 1])
    weighted = OnlinePoseManifold().partial_fit(X, poses, sample_weight=[2, 1, 0, 1])
    repeated = OnlinePoseManifold().partial_fit(X[[0, 0, 1, 3]], poses[[0, 0, 1, 3]])
    assert_allclose(weighted.subspaces_.means, repeated.subspaces_.means)
    assert_allclose(weighted.subspaces_.variances, repeated.subspaces_.variances)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"y": ["front", "back"]}, "one of .*got 'back'"),
        ({"sequence": [1]}, "each of the 2 rows"),
        ({"sample_weight": [1, np.inf], "sequence": [1, 2]}, "finite"),
    ],
)
def test_a_failed_update_changes_nothing(film, prior, arguments, message):
    X = film(NEWCOMER, [0, 1])
    for manifold in OnlinePoseManifold(prior=prior), OnlinePoseManifold(prior=prior).fit(X):
        before = pickle.dumps(manifold)
        with pytest.raises(ValueError, match=message):
            manifold.partial_fit(X, **arguments)
        assert pickle.dumps(manifold) == before


@pytest.mark.parametrize(
    "parameters",
    [
        {"n_poses": 0},
        {"n_components": 0},
        {"forgetting": 1},
        {"forgetting": np.nan},
        {"strategy": "all"},
        {"prior": "cat"},
        {"prior_weight": 0},
        {"prior_weight": np.inf},
    ],
)
@pytest.mark.parametrize("method", ["fit", "partial_fit"])
def test_a_bad_parameter_is_named(parameters, method):
    with pytest.raises(ValueError, match=next(iter(parameters))):
        getattr(OnlinePoseManifold(**parameters), method)(np.eye(6))


def test_the_prior_survives_grid_search(film, prior):
    search = GridSearchCV(OnlinePoseManifold(prior=prior), {"prior_weight": [1, 1e6]}, cv=2)
    best = search.fit(film(NEWCOMER, TOUR), sequence=TOUR).best_estimator_
    assert best.prior_ is prior
    assert best.prior_weight == 1


def test_subject_and_sequence_are_routed_by_default(film):
    X = film(0, TOUR)
    with sklearn.config_context(enable_metadata_routing=True):
        pipeline = make_pipeline(StandardScaler(), OnlinePoseManifold())
        pipeline.fit(X, TOUR, subject=np.arange(120) // 60, sequence=TOUR)
        assert_array_equal(pipeline.predict(X, sequence=TOUR), TOUR)
    assert pipeline[-1].exemplars_.shape == (3, 2, 60)
    assert_array_equal(pipeline[-1].transition_counts_, np.diag([57, 38, 19]))


@pytest.mark.parametrize("n_poses", [1, 3])
def test_merging_keeps_the_mean_and_the_counts_of_all_rows(n_poses):
    rows = np.random.default_rng(0).normal(size=(60, 6)) + 8 * (np.arange(60)[:, None] // 15)
    first, second = (OnlinePoseManifold(n_poses, 4).partial_fit(half) for half in np.split(rows, 2))
    poses = first.merge(second).subspaces_
    assert (poses.counts.sum(), first.transition_counts_.sum()) == pytest.approx((60, 58))
    np.testing.assert_allclose(poses.counts @ poses.means / 60, rows.mean(axis=0))


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_batch_fit_ends_in_a_forked_child():
    code = """
import multiprocessing, numpy, sklearn.cluster, skappear
rows = numpy.random.default_rng(0).normal(size=(2000, 8))
sklearn.cluster.KMeans(3, n_init=1).fit(rows)
child = multiprocessing.get_context("fork").Process(target=skappear.OnlinePoseManifold().fit, args=[rows])
child.daemon = True
child.start()
child.join(90)
raise SystemExit(child.exitcode != 0)
"""
    assert (
        subprocess.run([sys.executable, "-c", code], env=os.environ | {"OMP_NUM_THREADS": "2"}).returncode
        == 0
    )
