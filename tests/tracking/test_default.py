"""What the default configuration does on scenes whose truth is known."""

import copy
import pickle

import cv2
import numpy as np
import pytest

from skappear import ManifoldTracker
from skappear.datasets import (
    load_otb,
    make_crossing,
    make_face_clip,
    make_moving_target,
    make_twins,
    make_walker,
)
from skappear.geometry import box_to_window, crop, iou
from skappear.tracking import ContrastAppearance, DenseSearch


def follow(frames, box, target="object", verifier=None, **parameters):
    tracker = ManifoldTracker(target, verifier=verifier, **parameters).fit(frames[0], box)
    return [tracker.track_] + [tracker.update(frame) for frame in frames[1:]]


def overlaps(tracks, boxes):
    return iou([track.box for track in tracks], boxes)


def statuses(tracks):
    return np.array([track.status for track in tracks])


@pytest.mark.parametrize("target", ["face", "person", "object"])
def test_a_removed_target_is_occluded_then_lost_and_never_visible(target):
    scene = make_moving_target(90, removed_at=30)
    status = statuses(follow(scene.frames, scene.boxes[0], target, lost_after=1.0))
    assert set(status[:30]) == {"visible"}
    assert set(status[32:53]) == {"occluded"}
    assert set(status[56:]) == {"lost"}


def test_confidence_falls_as_the_target_is_covered():
    scene = make_moving_target(21)
    tracker = ManifoldTracker(verifier=None).fit(scene.frames[:20], scene.boxes[0])
    confidences = []
    for width in (0, 20, 40):
        frame = scene.frames[20].copy()
        frame[100:140, 60 : 60 + width] = frame[:40, :width]
        confidences.append(copy.deepcopy(tracker).update(frame).confidence)
    assert 1 >= confidences[0] > confidences[1] > confidences[2] >= 0


def test_a_pillar_is_flagged_is_not_learned_and_is_recovered_from():
    scene = make_moving_target(100, pillar=(120, 200))
    hidden = np.flatnonzero(scene.visibility == 0)
    tracker = ManifoldTracker(verifier=None).fit(scene.frames[: hidden[0]], scene.boxes[0])
    appearance = tracker.parts_.appearance
    before = pickle.dumps((appearance.filter_, appearance.colours_, appearance.memory_))
    tracks = [tracker.update(frame) for frame in scene.frames[hidden]]
    assert set(statuses(tracks)) == {"occluded"}
    assert overlaps(tracks, scene.boxes[hidden]).min() > 0.4
    assert pickle.dumps((appearance.filter_, appearance.colours_, appearance.memory_)) == before
    assert iou(tracker.predict(scene.frames[hidden[-1] + 1 : 96])[-1], scene.boxes[95]) > 0.7


def test_it_waits_out_a_covered_lens_at_constant_size_and_finds_the_target_elsewhere():
    scene = make_moving_target(130)
    tracker = ManifoldTracker(verifier=None).fit(scene.frames[:30], scene.boxes[0])
    black = np.zeros_like(scene.frames[0])
    # Its few places for look-alikes take some seconds to fill.
    size = len(pickle.dumps(tracker.partial_fit([black] * 300)))
    tracks = [tracker.update(black) for _ in range(300)]
    assert tracks[-1].status == "lost"
    assert np.abs([track.box for track in tracks]).max() <= 320
    assert len(pickle.dumps(tracker)) < 1.05 * size
    assert iou(tracker.predict(scene.frames[100:])[-1], scene.boxes[-1]) > 0.7


def test_memory_is_flat_while_it_learns():
    scene = make_moving_target(280)
    tracker = ManifoldTracker("person", verifier=None).fit(scene.frames[:100], scene.boxes[0])
    lap = np.roll(scene.frames, -100, axis=0)
    size = len(pickle.dumps(tracker.partial_fit(lap)))
    tracker.partial_fit(lap).partial_fit(lap)
    assert tracker.track_.status == "visible"
    # The gait's two seconds of views have gaps; one view kept for each frame would triple the size.
    assert len(pickle.dumps(tracker)) < 1.15 * size


@pytest.mark.parametrize(
    ("wider", "taller", "angle"), [(1.6, 1.6, 0), (0.6, 0.6, 0), (1.3, 1, 0), (1, 1, 50)]
)
def test_it_follows_scale_and_rotation(wider, taller, angle):
    clip = make_face_clip(n_frames=2)
    x, y, w, h, _ = box_to_window(clip.boxes[0])
    views = [(x, y, 240 / wider**t, 240 / taller**t, -angle * t) for t in np.linspace(0, 1, 75)]
    frames = [crop(clip.frames[0], view, (240, 240)) for view in views + views[-1:] * 15]
    track = follow(frames, (120 - w / 2, 120 - h / 2, w, h))[-1]
    # The aspect is the verifier's to follow.
    assert track.box[2:] == pytest.approx(np.sqrt(wider * taller) * np.array([w, h]), rel=0.13)
    assert track.angle == pytest.approx(angle, abs=8)


@pytest.mark.parametrize("shape", [(), (3,)], ids=["grey", "colour"])
def test_it_follows_noise_on_noise(shape):
    random = np.random.default_rng(1)
    frames = np.repeat(random.integers(0, 256, (1, 240, 320, *shape), dtype=np.uint8), 40, axis=0)
    target = random.integers(0, 256, (40, 40, *shape), dtype=np.uint8)
    for index, frame in enumerate(frames):
        frame[100:140, 20 + 2 * index : 60 + 2 * index] = target
    assert iou(follow(frames, (20, 100, 40, 40))[-1].box, (98, 100, 40, 40)) > 0.7


def test_the_track_is_the_same_on_a_frame_six_times_the_size():
    scene = make_moving_target(20)
    large = [cv2.resize(frame, None, fx=6, fy=6) for frame in scene.frames]
    assert overlaps(follow(large, 6 * scene.boxes[0]), 6 * scene.boxes).min() > 0.85


@pytest.mark.parametrize("pan", [0, 30], ids=["still camera", "swaying camera"])
def test_a_walker_is_predicted_behind_a_tree_and_found_again(pan):
    scene = make_walker()
    shifts = np.round(pan * (1 - np.cos(np.arange(len(scene.frames)) / 12)) / 2).astype(int)
    frames = [frame[shift : shift + 240] for frame, shift in zip(scene.frames, shifts, strict=True)]
    boxes = scene.boxes - np.outer(shifts, (0, 1, 0, 0))
    tracks = follow(frames, boxes[0], "person")
    hidden = scene.visibility == 0
    assert set(statuses(tracks)[hidden]) == {"occluded"}
    assert overlaps(tracks, boxes)[hidden].mean() > 0.4
    assert overlaps(tracks, boxes)[-10:].min() > 0.6


@pytest.mark.parametrize("turn_back", [False, True])
def test_it_does_not_jump_to_a_passer_by(turn_back):
    scene = make_crossing(2, turn_back=turn_back)
    behind = scene.boxes[:, 1]
    assert overlaps(follow(scene.frames, behind[0], "person"), behind)[-10:].min() > 0.5


@pytest.mark.parametrize("pan", [0, 1], ids=["still camera", "panning camera"])
def test_a_twin_who_was_in_sight_all_along_is_not_taken_for_the_target(pan):
    scene = make_moving_target(100, pillar=(120, 200))
    target = scene.frames[0, 100:140, 20:60].copy()
    for index, frame in enumerate(scene.frames):
        frame[30 + index : 70 + index, 215:255] = target
    frames = [frame[pan * index // 3 :][:210] for index, frame in enumerate(scene.frames[:72])]
    tracks = follow(frames, scene.boxes[0], "person")
    assert set(statuses(tracks)[scene.visibility[:72] == 0]) == {"occluded"}


@pytest.mark.parametrize("gait", [True, False])
def test_only_the_gait_tells_twins_apart_and_it_reverses_a_wrong_return(gait):
    right = []
    for ahead in (True, False):
        clip = make_twins(ahead, random_state=5)
        tracks = follow(list(clip.footage), clip.boxes[0], "person", appearance=ContrastAppearance(gait=gait))
        right.append(iou(tracks[-1].box, clip.boxes[-1]) > 0.4)
    assert all(right) == gait


def test_a_zoom_of_the_camera_is_followed_even_while_the_target_is_too_plain_to_size():
    frame = make_moving_target(1).frames[0].copy()
    frame[100:140, 140:180] = (20, 20, 230)
    views = [(160, 120, 320 / 2**t, 240 / 2**t, 0) for t in np.linspace(0, 1, 50)]
    track = follow([crop(frame, view, (320, 240)) for view in views], (140, 100, 40, 40))[-1]
    assert track.box == pytest.approx((120, 80, 80, 80), abs=6)


def test_a_change_of_resolution_is_followed_under_the_same_id():
    scene = make_moving_target(40)
    frames = [*scene.frames[:20], *(cv2.resize(frame, (640, 360)) for frame in scene.frames[20:])]
    tracks = follow(frames, scene.boxes[0])
    assert {(track.id, track.status, track.shot) for track in tracks} == {(1, "visible", 0)}
    assert iou(tracks[-1].box, scene.boxes[-1] * (2, 1.5, 2, 1.5)) > 0.7


def test_the_target_does_not_pass_to_another_face_after_a_cut():
    first, second = (make_face_clip(person, 30, random_state=person) for person in (1, 2))
    tracks = follow([*first.frames, *second.frames], first.boxes[0], "face")
    assert set(statuses(tracks)[:30]) == {"visible"}
    assert {(track.status, track.shot) for track in tracks[30:]} == {("lost", 1)}


def test_the_foreground_shows_sooner_that_a_walker_is_covered():
    scene = make_walker()
    with_it, without = (
        np.argmax(
            statuses(follow(scene.frames, scene.boxes[0], "person", search=DenseSearch(each))) != "visible"
        )
        for each in (True, False)
    )
    assert scene.visibility[with_it] < 0.6
    assert without == 0 or without > with_it


def test_plain_frames_are_only_glanced_at_and_a_sudden_cover_is_not():
    scene = make_moving_target(62, removed_at=61)
    tracker, steps = ManifoldTracker(verifier=None).fit(scene.frames[:20], scene.boxes[0]), []

    def count(decision):
        steps.append(decision.part)
        return decision.odds

    tracker.engine_.judge.supervisor = count
    tracks = [tracker.update(frame) for frame in scene.frames[20:]]
    assert steps.count("follow") <= 13
    assert overlaps(tracks[:-1], scene.boxes[20:61]).min() > 0.85
    assert tracks[-1].status == "occluded"


def test_the_manifold_opens_a_pose_for_each_look():
    clip = make_face_clip(n_frames=100)
    for manifold in (True, False):
        tracks = follow(clip.frames, clip.boxes[0], "face", appearance=ContrastAppearance(manifold=manifold))
        assert (len({track.pose for track in tracks}) > 1) == manifold


def test_someone_who_turns_back_behind_a_tree_is_found_again():
    scene = make_walker()
    turn = int(np.median(np.flatnonzero(scene.visibility == 0)))
    order = [*range(turn), *range(turn, -1, -1)]
    tracks = follow(scene.frames[order], scene.boxes[0], "person")
    assert overlaps(tracks, scene.boxes[order])[-10:].min() > 0.6


@pytest.mark.parametrize("verifier", [None, "nanotrack"])
def test_real_video(data_home, model_home, verifier):
    clips, means = load_otb(), []
    for name in ("David", "Man", "Jumping", "David3", "Pedestrian2", "Pedestrian3"):
        clip = clips[name]
        tracks = follow(list(clip.footage), clip.boxes[0], clip.target, verifier)
        means.append(np.nanmean(overlaps(tracks, clip.boxes)))
    # One clip's box can settle at the wrong size on a rounding error, so the floor for each is lower.
    assert min(means) > 0.5
    assert np.mean(means) > 0.72
