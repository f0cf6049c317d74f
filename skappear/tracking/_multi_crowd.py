"""The tracker's loop for many targets: predict, search, assign, layer, decide, learn."""

import math
from dataclasses import dataclass, field

import numpy as np

from ..geometry import intersection, iou
from ._colour import ColourAppearance, ColourSearch, colour_signature
from ._multi_assign import assign, log_odds
from ._multi_detections import WidthCorrection, to_boxes, to_windows
from ._multi_motion import KalmanMotion
from ._parts import Match, Parts, Prediction, Scene, Setup
from ._target import VISIBLE_CONFIDENCE, Target, Track

SURE_SCORE = 0.9
CONFIRM = 2.5
SEARCH_SECONDS = 0.5
CARRY_SECONDS = 1.0
CARRY_SHARE = 0.5
CENTRE_SECONDS = 0.15
SIZE_SECONDS = 0.4
LEARN_COVER = 0.3
HIDDEN_COVER = 0.75
HIDDEN_COVER_UNDETECTED = 0.6
NEW_IOU = 0.4
NEW_COVER = 0.8
MIN_IN_FRAME = 0.6
MAX_REMEMBERED = 200
TRUST = 0.5
LEARN_UNDETECTED = True


@dataclass(eq=False)
class Member:
    target: Target
    look: ColourAppearance
    detection: np.ndarray
    detected_at: float
    evidence: float
    born: float
    n_detections: int = 1
    missed_for: float = 0.0


class Crowd:
    def __init__(self, setup: Setup, min_score: float, lost_after: float, memory: float) -> None:
        self.setup, self.min_score, self.lost_after, self.memory = setup, min_score, lost_after, memory
        self.members: list[Member] = []
        self._widths = WidthCorrection()
        self._n_ids = 0

    def step(self, scene: Scene, detections: np.ndarray | None) -> list[Track]:
        members = self.members
        predictions = [m.target.predict(scene) for m in members]
        matches = [
            m.target.search(scene, p)
            if p.hidden_for <= SEARCH_SECONDS and m.missed_for <= CARRY_SECONDS
            else None
            for m, p in zip(members, predictions)
        ]
        matches = [m if m and m.confidence >= VISIBLE_CONFIDENCE else None for m in matches]
        pairs = {}
        if detections is not None:
            raw = to_windows(detections)
            windows = self._widths.apply(raw) if self.setup.target == "person" else raw
            scores = detections[:, 4].clip(0, 1)
            if members and len(windows):
                signatures = np.array([colour_signature(scene.image, w) for w in windows])
                likeness = np.array([m.look.signature for m in members]) @ signatures.T
                expected = np.array(
                    [
                        p.window if m is None else p.window + TRUST * (m.window - p.window)
                        for p, m in zip(predictions, matches)
                    ]
                )
                odds = log_odds(
                    expected,
                    np.array([p.spread for p in predictions]),
                    np.array([p.hidden_for for p in predictions]),
                    windows,
                    likeness,
                )
                odds -= 2.0 * np.array([m.target.id == 0 for m in members])[:, None]
                pairs = assign(odds)
            for i, m in enumerate(members):
                if i in pairs:
                    j = pairs[i]
                    gap = scene.time - m.detected_at
                    m.n_detections += 1
                    base = matches[i].window if matches[i] else predictions[i].window
                    gain = max(1 - math.exp(-gap / CENTRE_SECONDS), 1 / m.n_detections) if matches[i] else 1.0
                    sgain = max(1 - math.exp(-gap / SIZE_SECONDS), 1 / m.n_detections)
                    window = base + (windows[j] - base) * (gain, gain, sgain, sgain, 0)
                    matches[i] = Match(window, max(0.5 + scores[j] / 2, 0.5))
                    self._widths.learn(m.detection, raw[j])
                    m.detection, m.detected_at, m.missed_for = raw[j], scene.time, 0.0
                    m.evidence += scores[j]
                else:
                    m.missed_for = scene.time - m.detected_at
        height, width = scene.image.shape[:2]
        for i, m in enumerate(members):
            if matches[i] and i not in pairs:
                box = to_boxes(matches[i].window[None])[0]
                inside = intersection(box, (0, 0, width, height)) / (box[2] * box[3])
                if inside < MIN_IN_FRAME or m.missed_for > min(
                    CARRY_SECONDS, CARRY_SHARE * (m.detected_at - m.born)
                ):
                    matches[i] = None
        seen = [i for i, m in enumerate(matches) if m]
        cover = np.zeros(len(members))
        if len(seen) > 1:
            boxes = to_boxes(np.array([matches[i].window for i in seen]))
            shared = intersection(boxes[:, None], boxes) / (boxes[:, 2:3] * boxes[:, 3:4])
            for a, b in zip(*np.nonzero(np.triu(np.maximum(shared, shared.T) > LEARN_COVER, 1))):
                i, j = seen[a], seen[b]
                first = (
                    members[i].look.similarity(scene, matches[i].window, matches[j].window)
                    + 0.2 * (i in pairs)
                    + (members[i].target.id > 0)
                )
                second = (
                    members[j].look.similarity(scene, matches[j].window, matches[i].window)
                    + 0.2 * (j in pairs)
                    + (members[j].target.id > 0)
                )
                if first >= second:
                    cover[j] = max(cover[j], shared[b, a])
                else:
                    cover[i] = max(cover[i], shared[a, b])
        for i, m in enumerate(members):
            hidden = cover[i] > (HIDDEN_COVER if i in pairs else HIDDEN_COVER_UNDETECTED)
            m.target.decide(scene, predictions[i], None if hidden else matches[i])
            if m.target.status == "visible":
                m.target.learn(
                    scene,
                    appearance=cover[i] <= LEARN_COVER
                    and (LEARN_UNDETECTED or i in pairs or detections is None),
                )
                if not m.target.id and m.evidence >= CONFIRM:
                    self._name(m)
        self.members = [
            m
            for m in members
            if (scene.time - m.target.last_seen <= self.memory if m.target.id else m.missed_for == 0)
        ]
        if detections is not None:
            for j in np.argsort(-scores):
                if j in pairs.values() or scores[j] < self.min_score:
                    continue
                others = to_boxes(
                    np.array([m.target.window for m in self.members if m.target.status == "visible"]).reshape(
                        -1, 5
                    )
                )
                box = to_boxes(windows[j : j + 1])[0]
                if len(others) and iou(box, others).max() > NEW_IOU:
                    continue
                covered = len(others) and (intersection(box, others) / (box[2] * box[3])).max() > NEW_COVER
                if covered:
                    continue
                look = ColourAppearance()
                target = Target(
                    Parts(look, ColourSearch(), KalmanMotion()),
                    self.setup,
                    scene,
                    windows[j],
                    self.lost_after,
                )
                member = Member(target, look, raw[j], scene.time, scores[j], scene.time)
                self.members.append(member)
                if scores[j] >= 1 or (not members and scores[j] >= SURE_SCORE):
                    self._name(member)
        return sorted(
            (m.target.track for m in self.members if m.target.id and m.target.status != "lost"),
            key=lambda t: t.id,
        )

    def _name(self, member: Member) -> None:
        self._n_ids += 1
        member.target.id = self._n_ids
