from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from skappear import Identity, Track, Tracks
from skappear.analysis import _table
from skappear.analysis._smoothing import whittaker


def box_at(frame, y=50):
    return (2.0 * frame, y, 40.0, 100.0)


def track(frame, id=1, status="visible", **fields):
    return replace(Track(box_at(frame), 0.0, status, 0.9, None, id), **fields)


def broken(first=None, second=None):
    """One walker, who is id 1 for two seconds, unreported for one, and then id 2."""
    results = [[track(n, 1, **first or {})] for n in range(50)] + [[]] * 25
    return Tracks.collect(results + [[track(n, 2, **second or {})] for n in range(75, 125)])


def named(*names):
    """A still face with a name in each frame; "?" is a stranger, and None undecided."""
    statuses = {None: "undecided", "?": "unknown"}
    return Tracks.collect(
        [(track(0), Identity(None if name in statuses else name, 0.9, None, statuses.get(name, "known")))]
        for name in names
    )


def test_a_broken_track_is_joined_and_its_gap_is_on_the_true_path():
    refined = broken().refine()
    assert refined.id.tolist() == [1] * 125
    assert refined.status.tolist() == ["visible"] * 50 + ["occluded"] * 25 + ["visible"] * 50
    np.testing.assert_allclose(refined.box, [box_at(n) for n in range(125)], atol=0.01)
    np.testing.assert_allclose(refined.time, np.arange(125) / 25)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ({}, {"shot": 1}),
        ({"label": "car"}, {"label": "dog"}),
        ({"signature": np.array([1.0, 0])}, {"signature": np.array([0, 1.0])}),
        ({}, {"box": box_at(0, y=400)}),
    ],
    ids=["a cut", "another class", "other looks", "another place"],
)
def test_tracks_are_not_joined_across(first, second):
    refined = broken(first, second).refine()
    assert set(refined.id) == {1, 2} and len(refined) == 100


def test_in_a_file_everyone_being_replaced_at_once_is_taken_for_a_cut():
    rows = [(n, 1 if n < 50 else 2, *box_at(n)) for n in range(100)]
    assert set(Tracks.from_rows(rows).refine().id) == {1, 2}
    bystander = [(n, 3, *box_at(0, y=400)) for n in range(100)]
    assert set(Tracks.from_rows(rows + bystander).refine().id) == {1, 3}


def test_looks_choose_between_two_who_fit_the_motion_equally():
    red, blue = np.eye(2)
    results = [[track(n, 1, signature=red)] for n in range(50)] + [[]] * 10
    for n in range(60, 110):
        results.append(
            [track(n, 2, box=box_at(n, 45), signature=blue), track(n, 3, box=box_at(n, 55), signature=red)]
        )
    refined = Tracks.collect(results).refine()
    np.testing.assert_allclose(refined.box[refined.id == 1][-1], box_at(109, 55), atol=0.01)


def test_two_who_cross_while_hidden_keep_their_own_paths():
    rows = []
    for n in [*range(60), *range(85, 150)]:
        rows += [
            (n, 1 if n < 60 else 4, 3 * n, 50, 40, 100),
            (n, 2 if n < 60 else 3, 435 - 3 * n, 52, 40, 100),
        ]
    refined = Tracks.from_rows(rows).refine()
    assert set(refined.id) == {1, 2}
    np.testing.assert_allclose(refined.box[refined.id == 1, 0], 3 * np.arange(150), atol=0.01)


def test_a_wrong_forecast_is_moved_to_where_the_target_went():
    results = [track(n, status="occluded", box=box_at(0)) if 30 <= n < 90 else track(n) for n in range(120)]
    refined = Tracks.collect(results).refine()
    np.testing.assert_allclose(refined.box, [box_at(n) for n in range(120)], atol=0.01)


def test_a_lone_hidden_target_keeps_the_box_of_a_likely_candidate():
    results = [track(frame, status="occluded" if 20 <= frame < 30 else "visible") for frame in range(50)]
    for frame, confidence in ((24, 0.45), (25, 0.05)):
        results[frame] = replace(results[frame], box=box_at(frame, y=90), confidence=confidence)
    refined = Tracks.collect(results, 25).refine(min_confidence=0.3)
    assert refined.box[24:26, 1] == pytest.approx([90, 50], abs=0.5)


def test_a_gap_is_left_open_if_the_target_cannot_have_gone_straight():
    rows = [(n, 1, 50, 20 * (n % 75), 40, 100) for n in [*range(25), *range(75, 100)]]
    assert len(Tracks.from_rows(rows).refine()) == 50
    assert len(Tracks.from_rows([(n, 1, *box_at(n)) for n, *_ in rows]).refine()) == 100


def test_one_target_keeps_a_row_in_every_frame_and_is_lost_when_it_never_returns():
    refined = Tracks.collect(track(n, status="visible" if n < 3 else "occluded") for n in range(40)).refine()
    assert refined.status.tolist() == ["visible"] * 3 + ["lost"] * 37


def test_flickers_long_absences_and_last_forecasts_leave_no_rows():
    results = [[track(n)] if n < 50 or n >= 500 else [] for n in range(550)]
    results[20] = [track(20), track(20, 2, box=box_at(0, y=400))]
    results += [[track(n, status="occluded")] for n in range(550, 600)]
    assert Tracks.collect(results).refine().frame.tolist() == [*range(50), *range(500, 550)]


def test_the_frames_before_a_confirmation_are_added():
    results = (
        [[]] * 10 + [[track(10, tentative=(box_at(8), box_at(9)))]] + [[track(n)] for n in range(11, 40)]
    )
    tracks = Tracks.collect(results)
    refined = tracks.refine()
    assert tracks.frame[0] == 10 and refined.frame.tolist() == list(range(8, 40))
    np.testing.assert_allclose(refined.box[0], box_at(8), atol=0.01)
    assert refined.time[0] == 8 / 25 and set(refined.status) == {"visible"}


def test_jitter_is_smoothed_but_a_jump_stays_sharp():
    true = np.array([box_at(n) for n in range(200)])
    noisy = true + np.random.default_rng(0).normal(0, 2, true.shape)
    refined = Tracks.from_rows(np.column_stack([range(200), np.ones(200), noisy])).refine()
    assert np.abs(refined.box - true).mean() < 0.55 * np.abs(noisy - true).mean()
    true[100:, 0] += 200
    refined = Tracks.from_rows(np.column_stack([range(200), np.ones(200), true])).refine(max_shift=0.05)
    assert np.abs(refined.box - true).max() < 2.01


@given(st.lists(st.floats(-100, 100), min_size=3, max_size=30), st.floats(0, 5), st.integers(0, 29))
def test_the_smoother_solves_its_least_squares_problem_for_each_run(values, width, cut):
    values = np.array(values)[:, None]
    is_start = np.isin(np.arange(len(values)), [0, cut])
    expected = []
    for run in np.split(values, np.flatnonzero(is_start)[1:]):
        bends = np.diff(np.eye(len(run)), 2, axis=0)
        expected.append(np.linalg.solve(np.eye(len(run)) + width**4 * bends.T @ bends, run))
    np.testing.assert_allclose(whittaker(values, is_start, width), np.vstack(expected), atol=1e-6)


def test_a_name_reaches_back_over_doubt_and_a_bad_view_but_not_over_a_stranger():
    assert set(named(*[None] * 5, *"???", *["Ada"] * 20).refine().name) == {"Ada"}
    names = named(None, *"?" * 50, None, *["Ada"] * 20, None, *["Bo"] * 20, "?").refine().name
    assert names.tolist() == ["unknown"] * 51 + ["Ada"] * 21 + ["Bo"] * 21 + ["unknown"]


@pytest.mark.parametrize("status", ["unknown", "undecided"])
def test_a_name_does_not_pass_to_another_track(status):
    other, ada = Identity(None, 0.9, None, status), Identity("Ada", 0.9, None, "known")
    results = [[(track(n, 1), other)] for n in range(50)] + [[], []]
    results += [[(track(n, 2), ada)] for n in range(52, 102)]
    refined = Tracks.collect(results).refine()
    assert (refined.name == "Ada").tolist() == (refined.id == 2).tolist() == [False] * 50 + [True] * 50


@given(st.integers(0, 1000))
def test_any_results_refine_alike_in_any_batches_and_are_left_unchanged(seed):
    rng = np.random.default_rng(seed)
    rows = []
    for id in range(1, rng.integers(2, 12)):
        frames = rng.integers(100) + np.flatnonzero(rng.random(rng.integers(1, 60)) < 0.8)
        rows += [(n, id, *box_at(n, 50 + 5 * (id % 3))) for n in frames]
    tracks = Tracks.from_rows(rows)
    tracks.status[rng.random(len(tracks)) < 0.2] = "occluded"
    before = tracks[np.arange(len(tracks))]
    whole = tracks.refine()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(_table, "_BATCH_ROWS", 7)
        batched = tracks[rng.permutation(len(tracks))].refine()
    for name in ("frame", "id", "status", "box"):
        np.testing.assert_array_equal(getattr(tracks, name), getattr(before, name))
        np.testing.assert_array_equal(getattr(batched, name), getattr(whole, name))
    assert len(set(zip(whole.frame, whole.id, strict=True))) == len(whole)


def test_bad_settings_are_refused():
    with pytest.raises(ValueError, match="max_gap is 0 or more"):
        broken().refine(max_gap=-1)
