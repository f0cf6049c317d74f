"""When the verifier is asked, and how far it is believed."""

import pickle
from dataclasses import replace

import cv2
import numpy as np
import pytest

from skappear import ManifoldTracker
from skappear.datasets import load_otb, make_moving_target
from skappear.geometry import iou
from skappear.networks import MissingWeightsWarning
from skappear.networks.nanotrack import NanoTrack
from skappear.tracking import Association


class Redness:
    """Proposes the box of the red pixels, or else, like a Siamese network, wherever it was told to look."""

    def start(self, image, box):
        self.n_calls = self.n_wide = 0

    def propose(self, image, box, wide):
        self.n_calls += 1
        self.n_wide += wide
        found = cv2.boundingRect(cv2.inRange(image, (0, 0, 200), (60, 60, 255)))
        return [(*found, 0.999)] if found[2] else [(*box, 0.9)]


def red_boxes(boxes):
    frames = np.repeat(make_moving_target(2, removed_at=1).frames[1:], len(boxes), axis=0)
    for frame, (x, y, w, h) in zip(frames, boxes, strict=True):
        frame[y : y + h, x : x + w] = (20, 20, 230)
    return frames


def calls(tracker, frames):
    """Return how often the verifier is asked in `frames`, and how often to look wide."""
    verifier = tracker.engine_.setup.verifier
    verifier.start(None, None)
    tracker.partial_fit(frames)
    return verifier.n_calls, verifier.n_wide


def test_it_looks_narrowly_on_a_slow_clock_and_wide_within_its_budget_in_doubt():
    boxes = [(40 + index, 100, 40, 40) for index in range(60)] + [(0, 0, 0, 0)] * 140
    frames, given = red_boxes(boxes), Redness()
    tracker = ManifoldTracker(verifier=given).fit(frames[:20], boxes[0])
    assert calls(tracker, frames[20:60]) == (8, 0)
    n_calls, n_wide = calls(tracker, frames[60:])
    assert 140 / 4 < n_wide <= n_calls <= 15 + 0.4 * 140
    assert not hasattr(given, "n_calls")


def test_it_gives_a_target_that_deforms_its_aspect():
    boxes = [(100 - step, 80 + step // 2, 30 + 2 * step, 70 - step) for step in range(40)]
    frames = red_boxes(boxes + boxes[-1:] * 10)
    alone, verified = (
        ManifoldTracker(verifier=each).fit(frames, boxes[0]).track_ for each in (None, Redness())
    )
    assert iou(verified.box, boxes[-1]) > max(0.5, iou(alone.box, boxes[-1]) + 0.3)


def test_a_target_that_returns_in_another_shape_gets_it_at_once():
    boxes = (
        [(100 + index, 100, 40, 40) for index in range(30)] + [(0, 0, 0, 0)] * 25 + [(145, 106, 62, 28)] * 6
    )
    frames, default = red_boxes(boxes), Association.load("default")

    def overlap(gain):
        association = replace(default, settings=replace(default.settings, return_gain=gain))
        tracker = ManifoldTracker(verifier=Redness(), association=association).fit(frames, boxes[0])
        return iou(tracker.track_.box, boxes[-1])

    assert overlap(0) < 0.65 and overlap(0.85) > 0.8


class Generous(Redness):
    def propose(self, image, box, wide):
        return [(x - w / 4, y, 1.5 * w, h, score) for x, y, w, h, score in super().propose(image, box, wide)]


@pytest.mark.parametrize(
    ("target", "calibration", "width"), [("object", 0, 60), ("object", 1, 40), ("person", 1, 60)]
)
def test_its_error_on_the_first_box_is_taken_out_of_later_ones(target, calibration, width):
    boxes, default = [(100 + index, 100, 40, 40) for index in range(10)], Association.load("default")
    association = replace(default, settings=replace(default.settings, calibration=calibration))
    tracker = ManifoldTracker(target, verifier=Generous(), association=association)
    tracker.fit(red_boxes(boxes), boxes[0])
    assert np.exp(tracker.parts_.search._verification.held.sides) == pytest.approx((width, 40), abs=1)


def test_it_is_not_believed_about_an_empty_scene():
    boxes = [(40 + index, 100, 40, 40) for index in range(30)] + [(0, 0, 0, 0)] * 40
    frames = red_boxes(boxes)
    tracker = ManifoldTracker(verifier=Redness()).fit(frames[:32], boxes[0])
    assert {tracker.update(frame).status for frame in frames[32:]} == {"occluded"}


def test_with_no_weights_it_warns_and_tracks_as_with_none(monkeypatch):
    monkeypatch.delenv("SKAPPEAR_MODELS", raising=False)
    scene = make_moving_target(10)
    with pytest.warns(MissingWeightsWarning, match="skappear models") as warned:
        track = ManifoldTracker().fit(scene.frames, scene.boxes[0]).track_
    assert len(warned) == 1
    assert track == ManifoldTracker(verifier=None).fit(scene.frames, scene.boxes[0]).track_


def test_the_papers_trackers_never_ask_it():
    scene = make_moving_target(3)
    tracker = ManifoldTracker(configuration="lk", verifier=Redness()).fit(scene.frames, scene.boxes[0])
    assert tracker.engine_.setup.verifier is None


@pytest.mark.parametrize("wide", [False, True])
def test_nanotrack_agrees_with_opencv_and_pickles(data_home, model_home, wide):
    clip = load_otb()["David"]
    frames, box = list(clip.footage[:8]), clip.boxes[0]
    parameters = cv2.TrackerNano_Params()
    parameters.backbone = str(model_home / "nanotrack_backbone_sim.onnx")
    parameters.neckhead = str(model_home / "nanotrack_head_sim.onnx")
    reference, network = cv2.TrackerNano_create(parameters), NanoTrack()
    reference.init(frames[0], tuple(box.astype(int).tolist()))
    network.start(frames[0], box)
    [best, *_] = pickle.loads(pickle.dumps(network)).propose(frames[7], box, wide)
    assert best[4] > 0.9
    assert iou(best[:4], reference.update(frames[7])[1]) > 0.75
