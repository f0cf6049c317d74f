import pickle
import re
import runpy
import weakref
from pathlib import Path

import cv2
import numpy as np
import pytest
from sklearn.base import clone

from skappear import MultiTargetTracker, read_video
from skappear.datasets import load_mot, make_crossing
from skappear.detection import Detections
from skappear.geometry import iou

RED, BLUE, GREEN = (30, 30, 200), (200, 60, 20), (30, 170, 40)
NOBODY = np.empty((0, 5))
YARD = cv2.resize(np.random.default_rng(0).uniform(110, 150, (12, 16, 3)), (320, 240)).astype(np.uint8)


def draw(*people):
    """Paint ``(x, colour)`` figures, the first in front; return the frame and their exact detections."""
    frame = YARD.copy()
    for x, colour in reversed(people):
        frame[90:120, max(x, 0) : max(x + 24, 0)] = colour
        frame[120:150, max(x, 0) : max(x + 24, 0)] = np.divide(colour, 2)
    return frame, np.array([(x, 90, 24, 60, 0.95) for x, _ in people]).reshape(-1, 5)


def follow(scene, every=1, **parameters):
    tracker = MultiTargetTracker(frame_rate=scene.frame_rate, **parameters)
    return [
        tracker.update(frame, None if index % every else scene.detections[index])
        for index, frame in enumerate(scene.frames)
    ]


def ids_on(scene, results, person):
    """Return the id on a person in each frame where they are in full view and followed."""
    return [
        track.id
        for index, tracks in enumerate(results)
        for track in tracks
        if scene.visibility[index, person] > 0.95
        and track.status == "visible"
        and iou(track.box, scene.boxes[index, person]) > 0.5
    ]


def assert_keeps_identities(scene, results, share):
    ids = [ids_on(scene, results, person) for person in range(scene.boxes.shape[1])]
    assert [len(set(own)) for own in ids] == [1] * len(ids)
    assert len({own[0] for own in ids}) == len(ids)
    assert sum(map(len, ids)) > share * (scene.visibility > 0.95).sum()


@pytest.fixture(scope="module")
def crossing():
    return make_crossing(2)


@pytest.mark.parametrize("every", [1, 5])
@pytest.mark.parametrize("turn_back", [False, True])
def test_two_walkers_keep_their_ids_and_the_rear_one_is_hidden(turn_back, every):
    scene = make_crossing(2, turn_back=turn_back)
    results = follow(scene, every)
    assert_keeps_identities(scene, results, share=0.85)
    statuses = {track.id: track.status for track in results[scene.visibility[:, 1].argmin()]}
    assert statuses == {ids_on(scene, results, 0)[0]: "visible", ids_on(scene, results, 1)[0]: "occluded"}


@pytest.mark.parametrize("front", [0, 1])
def test_pixels_say_who_is_in_front_and_the_rear_one_does_not_learn(front):
    tracker, hidden_templates = MultiTargetTracker(), []
    for step in range(60):
        people = [(100 + step, RED), (160 - step, BLUE)]
        tracks = tracker.update(draw(*people[:: -1 if front else 1])[0], draw(*people)[1])
        if abs(step - 30) <= 1:
            assert (tracks[front].status, tracks[1 - front].status) == ("visible", "occluded")
        if abs(step - 30) <= 5:
            hidden_templates.append(tracker.engine_.tracklets[1 - front].parts.appearance.template.copy())
    np.testing.assert_array_equal(hidden_templates[0], hidden_templates[-1])
    assert {track.id: track.box[0] for track in tracks} == pytest.approx({1: 159, 2: 101}, abs=1)


def test_a_larger_group_keeps_its_ids():
    scene = make_crossing(6, random_state=1)
    assert_keeps_identities(scene, follow(scene), share=0.85)


def test_motion_alone_finds_the_walkers(crossing):
    tracker = MultiTargetTracker(detector="motion")
    assert_keeps_identities(crossing, [tracker.update(frame) for frame in crossing.frames], share=0.7)


def test_boxes_given_once_by_hand_are_followed_through_a_crossing():
    scene, tracker = make_crossing(2), MultiTargetTracker()
    first = np.flatnonzero((scene.visibility > 0.99).all(axis=1))[0]
    results = [
        tracker.update(frame, scene.boxes[first] if index == first else None)
        for index, frame in enumerate(scene.frames)
    ]
    assert [track.box for track in results[first]] == [pytest.approx(box) for box in scene.boxes[first]]
    assert_keeps_identities(scene, results, share=0.8)


def test_steady_boxes_are_reported_as_given():
    tracker = MultiTargetTracker()
    for step in range(20):
        tracks = tracker.update(draw((50 + 2 * step, RED))[0], [(44 + 2 * step, 90, 36, 60, 0.9)])
    assert tracks[0].box == pytest.approx((82, 90, 36, 60), abs=0.3)


def test_pixels_carry_a_track_through_missed_detections_but_not_an_empty_scene():
    tracker = MultiTargetTracker(lost_after=1)
    for step in range(40):
        frame, detections = draw((50 + 2 * min(step, 65 - step), RED))
        (track,) = tracker.update(frame, detections if step < 30 else NOBODY)
    assert track.status == "visible"
    assert iou(track.box, detections[0]) > 0.7
    assert [track.status for track in tracker.update(YARD, [])] == ["occluded"]
    assert tracker.update(YARD, [], time=3.0) == []


@pytest.mark.parametrize(("colour", "away", "expected"), [(RED, 4, 1), (GREEN, 4, 2), (RED, 30, 2)])
def test_only_the_same_person_gets_an_old_id_and_only_while_remembered(colour, away, expected):
    tracker = MultiTargetTracker()
    for step in range(40):
        tracker.update(*draw((220 + 2 * step, RED)))
    for second in range(away):
        assert all(track.status != "visible" for track in tracker.update(YARD, NOBODY, time=2 + second))
    for step in range(10):
        tracks = tracker.update(*draw((290 - 2 * step, colour)))
    assert [track.id for track in tracks] == [expected]


def walk(tracker, xs, colour=RED, **keywords):
    for x in xs:
        tracks = tracker.update(*draw((x, colour)), **keywords)
    return tracks


def wait(tracker, n_frames):
    for _ in range(n_frames):
        tracker.update(YARD, NOBODY)


def test_an_id_does_not_pass_from_one_edge_to_the_other():
    tracker = MultiTargetTracker()
    walk(tracker, range(220, 312, 2))
    wait(tracker, 50)
    assert [track.id for track in walk(tracker, range(0, 30, 2))] == [2]


def test_one_detection_does_not_bring_back_someone_who_has_gone_but_several_do():
    tracker = MultiTargetTracker()
    walk(tracker, [100] * 20)
    wait(tracker, 40)
    assert [track.status for track in walk(tracker, [100])] == ["occluded"]
    assert [(track.id, track.status) for track in walk(tracker, [100] * 10)] == [(1, "visible")]


def test_someone_who_returns_keeps_the_signature_of_their_earlier_views():
    tracker, darker = MultiTargetTracker(), (20, 20, 170)
    [before] = walk(tracker, [100] * 20)
    wait(tracker, 40)
    [after], [alone] = (walk(each, [100] * 6, darker) for each in (tracker, MultiTargetTracker()))
    assert (after.id, after.status) == (1, "visible")
    assert after.signature @ before.signature > after.signature @ alone.signature


@pytest.mark.parametrize(("uniform", "expected"), [(1.8, 4), (0.0, 1)])
def test_a_uniform_is_no_proof_of_who_returns(uniform, expected):
    tracker, team = MultiTargetTracker(), [(20, BLUE), (60, GREEN)]
    # The newcomer is as like the first as, in uniform, everyone is.
    vectors = np.column_stack([np.eye(4), (1.8, 1.8, uniform, uniform)])
    for step in range(160):
        people = [(170, RED)] if step < 100 else [(250, RED)] if step >= 150 else []
        rows = [int(step >= 150)] * len(people) + [2, 3]
        tracks = tracker.update(*draw(*people, *team), embeddings=vectors[rows])
    assert [track.id for track in tracks if track.box[0] > 240] == [expected]


def test_a_newcomer_who_may_be_someone_hidden_waits_longer_for_a_new_id():
    def frames_until_shown(likeness):
        tracker = MultiTargetTracker()
        walk(tracker, [100] * 20, embeddings=[(1, 0)])
        wait(tracker, 30)
        vector = likeness, np.sqrt(1 - likeness**2)
        results = (walk(tracker, [160], embeddings=[vector]) for _ in range(20))
        return [any(t.status == "visible" for t in tracks) for tracks in results].index(True)

    stranger, *unsure, same = map(frames_until_shown, np.linspace(0, 1, 9))
    assert max(unsure) > stranger == same


def test_no_id_crosses_a_cut():
    rng, tracker, ids = np.random.default_rng(0), MultiTargetTracker(), []
    for _ in range(2):
        frame, detections = draw((100, RED))
        room = cv2.resize(rng.integers(0, 256, (24, 32, 3), np.uint8), (320, 240))
        frame = np.where(frame == YARD, room, frame)
        ids.append({(t.id, t.shot) for _ in range(10) for t in tracker.update(frame, detections)})
    assert ids == [{(1, 0)}, {(2, 1)}]


@pytest.mark.parametrize(("target", "narrows"), [("person", True), ("object", False)])
def test_unsteady_boxes_are_steadied_and_peoples_are_pulled_upright(target, narrows):
    tracker, widths = MultiTargetTracker(target), []
    for step in range(60):
        width = 36 + 8 * (step % 2)
        widths += [
            t.box[2] for t in tracker.update(draw((100, RED))[0], [(112 - width / 2, 90, width, 60, 1)])
        ]
    assert np.ptp(widths[-10:]) < 2
    assert (widths[-1] < 35) == narrows


def test_size_keeps_growing_between_detections():
    tracker, heights = MultiTargetTracker("object"), []
    for step in range(55):
        side, frame = 30 * 1.015**step, YARD.copy()
        cv2.circle(frame, (160, 120), round(side / 2), RED, -1)
        box = (160 - side / 2, 120 - side / 2, side, side)
        heights += [track.box[3] for track in tracker.update(frame, None if step % 5 else [box])]
    assert heights[54] > 1.01 * heights[50]


def unsteady_tracker():
    """Return a tracker that has learned to smooth its detector's boxes."""
    tracker = MultiTargetTracker("object")
    for step in range(30):
        tracker.update(YARD, [(20, 100, 20 + 8 * (step % 2), 20, 1)])
    return tracker


@pytest.mark.parametrize("axis", [0, 1])
@pytest.mark.parametrize("is_far", [False, True])
def test_a_box_cut_by_any_edge_grows_at_once_with_its_target(axis, is_far):
    tracker, limit, sides = unsteady_tracker(), YARD.shape[1 - axis], []
    for shown in range(20, 61, 4):
        box, frame = [150, 150, 40, 40], YARD.copy()
        box[axis], box[axis + 2] = (limit - shown) * is_far, shown
        cv2.rectangle(frame, box, RED, -1)
        sides.append(tracker.update(frame, [box])[-1].box[axis + 2])
    assert sides[-1] == pytest.approx(60, abs=1)


def test_a_detection_that_spans_two_people_pulls_neither_as_far_as_one_alone():
    def pull(xs):
        tracker = MultiTargetTracker("object")
        frame, detections = draw(*((x, RED) for x in xs))
        for _ in range(20):
            tracker.update(frame, detections[:, :4])
        [track] = [t for t in tracker.update(frame, [(100, 90, 44, 60)]) if t.detection == 0]
        return track.box[2] - 24

    assert 0 < pull([100, 120]) < 0.9 * pull([100])


def test_an_id_keeps_its_class_and_each_track_knows_its_detection():
    tracker, (frame, rows) = MultiTargetTracker("object"), draw((50, RED), (200, BLUE))
    tracker.update(frame, Detections(rows[:, :4], np.ones(2), np.array(["car", "dog"])))
    tracks = tracker.update(frame, Detections(rows[::-1, :4], np.ones(2), np.array(["cat", "car"])))
    assert [(t.id, t.label, t.detection) for t in tracks] == [(1, "car", 1), (2, "dog", None), (3, "cat", 0)]


@pytest.mark.parametrize(("vector", "colour", "expected"), [((2, 0, 0), GREEN, 1), ((0, 2, 0), RED, 2)])
def test_embeddings_and_not_colours_say_who_returns(vector, colour, expected):
    tracker = MultiTargetTracker()
    walk(tracker, [100] * 20, embeddings=[(3, 0, 0)])
    wait(tracker, 50)
    tracks = walk(tracker, [130] * 10, colour, embeddings=[vector])
    assert [track.id for track in tracks if track.status == "visible"] == [expected]


@pytest.mark.parametrize(
    ("first", "then", "message"),
    [([(1, 0)], None, "no embeddings"), (None, [(1, 0)], "no embeddings"), ([(1, 0)], [(1, 0, 0)], "of 3")],
)
def test_embeddings_that_come_go_or_change_width_are_refused(first, then, message):
    tracker = MultiTargetTracker().fit(*draw((50, RED)), embeddings=first)
    before = pickle.dumps(tracker)
    with pytest.raises(ValueError, match=message):
        tracker.update(*draw((50, RED)), embeddings=then)
    with pytest.raises(ValueError, match="none were given"):
        tracker.update(YARD, embeddings=[(1, 0)])
    assert pickle.dumps(tracker) == before


def test_with_embeddings_pixels_follow_through_a_long_silence():
    tracker = MultiTargetTracker().fit(*draw((50, RED)), embeddings=[(1, 0)])
    for x in range(51, 100):
        [track] = tracker.update(draw((x, RED))[0])
    assert track.box[0] == pytest.approx(99, abs=3)


def test_corners_are_read_by_box_format():
    [track] = MultiTargetTracker(box_format="xyxy").update(draw((50, RED))[0], [(50, 90, 74, 150)])
    assert track.box == pytest.approx((50, 90, 24, 60))


def test_the_callers_frame_is_not_kept():
    frame = cv2.resize(YARD, (1920, 1080))
    kept, tracker = weakref.ref(frame), MultiTargetTracker().fit(frame, [(50, 90, 24, 60)])
    del frame
    assert kept() is None
    assert len(pickle.dumps(tracker)) < 1_000_000


def test_stray_and_weak_detections_start_nothing():
    tracker = MultiTargetTracker()
    for step in range(10):
        frame, detections = draw((50, RED))
        extra = [(200, 20, 24, 60, 0.3), (900, 20, 24, 60, 1.0), (150, 150, 24, 60, 0.95 * (step == 5))]
        assert [track.id for track in tracker.update(frame, [*detections, *extra])] == [1]


def test_a_face_is_reported_from_its_first_detection():
    tracker = MultiTargetTracker("face")
    tracker.update(*draw((50, RED)))
    frame, detections = draw((50, RED), (200, BLUE))
    assert len(tracker.update(frame, detections * (1, 1, 1, 1, 0.7))) == 2


def test_the_detector_runs_on_schedule_unless_detections_are_given():
    frame, detections = draw((50, RED))
    calls = []
    tracker = MultiTargetTracker(detector=lambda frame: calls.append(step) or detections, detect_every=5)
    for step in range(12):
        assert len(tracker.update(frame, detections if step == 5 else None)) == 1
    assert calls == [0, 10]


def test_memory_stays_flat_as_people_come_and_go():
    tracker, rng, sizes, ids = MultiTargetTracker(frame_rate=2), np.random.default_rng(0), [], set()
    for _ in range(120):
        colour = rng.integers(0, 256, 3)
        for x in range(0, 300, 30):
            ids.update(track.id for track in tracker.update(*draw((x, colour))))
        sizes.append(len(pickle.dumps(tracker)))
    assert len(ids) > 30
    assert max(sizes[60:]) < 1.5 * max(sizes[:20])


@pytest.mark.parametrize("detector", [None, "motion"])
def test_a_pickled_tracker_carries_on_alike(crossing, detector):
    def run(tracker, frames):
        return [
            tracker.update(crossing.frames[i], None if detector else crossing.detections[i]) for i in frames
        ]

    tracker = clone(MultiTargetTracker(detector=detector))
    run(tracker, range(55))
    copy = pickle.loads(pickle.dumps(tracker))
    assert run(copy, range(55, 90)) == run(tracker, range(55, 90))


def test_fit_starts_afresh():
    tracker = MultiTargetTracker().fit(*draw((50, RED), (200, BLUE)))
    assert [track.id for track in tracker.fit(*draw((120, GREEN))).tracks_] == [1]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((YARD, [(1, 2, 3, 4, 0.9), (np.nan, 2, 3, 4, 0.9)]), "Detection 1.*NaN"),
        ((YARD, [(1, 2, 0, 4, 0.9)]), "no width"),
        ((YARD, [(1, 2, 1e300, 4, 0.9)]), "larger than any frame"),
        ((YARD, [(0.1, 0.2, 0.1, 0.4, 0.9)]), "in pixels"),
        ((YARD, [1, 2, 3, 4, 0.9]), r"shape \(5,\)"),
        ((YARD, [(1, 2, 3, 4, 0.9), (1, 2)]), "rows of one length"),
        ((YARD, np.ones((3000, 5))), "limited to 2000"),
        ((None, NOBODY), "frame is None"),
        ((YARD, NOBODY, -1.0), "backwards"),
    ],
)
def test_bad_input_is_named_and_changes_nothing(arguments, message):
    tracker = MultiTargetTracker().fit(*draw((50, RED)))
    before = pickle.dumps(tracker)
    with pytest.raises(ValueError, match=message):
        tracker.update(*arguments)
    assert pickle.dumps(tracker) == before


def test_a_refused_frame_does_not_reach_the_detector():
    calls = []
    tracker = MultiTargetTracker(detector=lambda frame: calls.append(frame) or NOBODY).fit(YARD)
    with pytest.raises(ValueError, match="backwards"):
        tracker.update(YARD, time=-1.0)
    assert len(calls) == 1


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("target", "cat"),
        ("detector", "yolo"),
        ("frame_rate", 0),
        ("detect_every", 0),
        ("memory", np.nan),
        ("box_format", "cxcy"),
    ],
)
def test_bad_parameters_are_named(name, value):
    with pytest.raises(ValueError, match=name):
        MultiTargetTracker(**{name: value}).update(YARD, NOBODY)


@pytest.mark.parametrize(
    "box", [(-10, -10, 40, 40), (300, 220, 40, 40), (5, 5, 300, 2), (-500, -500, 2000, 2000)]
)
def test_awkward_boxes_on_blank_grey_frames_stay_finite(box):
    tracker = MultiTargetTracker()
    for step in range(8):
        tracks = tracker.update(
            np.zeros((240, 320), np.uint8), None if step % 3 else [box], time=step // 2 / 25
        )
        assert np.isfinite([(*track.box, track.confidence) for track in tracks]).all()
    assert {each.id for each in tracker.engine_.tracklets} == {1}


def test_the_example_follows_two_people(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(Path(__file__).parents[2] / "examples" / "own_detector.py"))
    assert set(re.findall(r"person (\d+)", capsys.readouterr().out)) == {"1", "2"}
    assert len(list(read_video("people.mp4"))) == 120


def test_real_walkers_are_followed_better_than_by_boxes_alone(data_home):
    pytest.importorskip("trackeval")
    from skappear.eval import evaluate
    from skappear.eval.tasks import ManyPeople

    campus = {"campus": load_mot(data_home / "mot", detections="det_frcnn.txt")["TUD-Campus"]}
    scores = evaluate(ManyPeople(), campus, {"ours": MultiTargetTracker()}).summary["ours"]
    assert scores["HOTA"] > 53
    assert scores["IDF1"] > 72
