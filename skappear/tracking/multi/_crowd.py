"""The tracker's loop for many targets: search, assign, layer, decide and learn; start and end tracks."""

from dataclasses import replace

import numpy as np

from ...geometry import intersection, iou
from .._parts import Scene, Setup
from .._target import Track
from ._assign import DEPARTED_ODDS, assign, log_odds, prior_odds
from ._detections import DetectorModel, Sighting, to_boxes
from ._layers import covered_shares
from ._member import Member, share_in_frame

# A spare detection starts no track if it overlaps a visible target this much, or lies this far inside one.
_DUPLICATE_IOU = 0.3
_DUPLICATE_COVER = 0.7
# A newcomer gets an id after detections for this long, their scores summing to between these limits.
_CONFIRM_SECONDS = 0.3
_SURE_SCORE, _MAX_EVIDENCE = 0.9, 3.5
# Log odds that a newcomer is someone hidden: new people mostly come in at the frame's sides.
_INNER_RETURN_ODDS, _EDGE_RETURN_ODDS = 1.0, -1.0
# A newcomer is at the edge unless its window, three times as wide and half as tall, lies in the frame.
_EDGE_PROBE, _WHOLLY_IN_FRAME = (1, 1, 3, 0.5, 1), 0.99
# With the detector silent for this long, the single tracker's parts take over.
_SOLO_SECONDS = 1.0
_MAX_REMEMBERED = 200


class Crowd:
    """Everyone being followed or remembered. The parameters are `MultiTargetTracker`'s."""

    def __init__(self, setup: Setup, min_score: float, lost_after: float, memory: float) -> None:
        self.setup, self.min_score, self.lost_after, self.memory = setup, min_score, lost_after, memory
        self.members: list[Member] = []
        self._detector = DetectorModel(setup)
        self._n_ids = 0

    def step(self, scene: Scene, detections: np.ndarray | None) -> list[Track]:
        """Follow everyone into `scene`, given checked detections, or None if the detector did not run."""
        for member in self.members:
            member.search(scene)
        spare = [] if detections is None else self._assign(scene, self._detector.read(scene, detections))
        for member in self.members:
            member.doubt(scene)
        for member, cover in zip(self.members, covered_shares(scene, self.members), strict=True):
            member.settle(scene, cover)
            if scene.time - self._detector.last_run > _SOLO_SECONDS and cover == 0 and not member.missed:
                member.go_solo(scene)
        self._start(scene, spare)
        self._confirm(scene)
        self._forget(scene)
        return [
            replace(member.target.track, detection=member.sighting.index if member.detected else None)
            for member in sorted(self.members, key=lambda member: member.target.id)
            if member.target.id and member.target.status != "lost"
        ]

    def _assign(self, scene: Scene, sightings: list[Sighting]) -> list[Sighting]:
        """Give sightings to members, and return the rest."""
        pairs: dict[int, int] = {}
        if self.members and sightings:
            likeness = _signatures(self.members) @ np.array([each.signature for each in sightings]).T
            odds = log_odds(self.members, np.array([each.window for each in sightings]), likeness)
            pairs = assign(odds + [[prior_odds(member)] for member in self.members])
            if len(pairs) > 1:
                totals = likeness[:, list(pairs.values())].sum(axis=1)
                for row, column in pairs.items():
                    self.members[row].compare(float(totals[row] - likeness[row, column]) / (len(pairs) - 1))
        for row, member in enumerate(self.members):
            if row in pairs:
                self._detector.learn(member.sighting, sightings[pairs[row]])
                member.take(scene, sightings[pairs[row]], self._detector.distrust)
            else:
                member.miss(scene)
        taken = set(pairs.values())
        return [sighting for column, sighting in enumerate(sightings) if column not in taken]

    def _start(self, scene: Scene, spare: list[Sighting]) -> None:
        visible = [member.target.window for member in self.members if member.target.status == "visible"]
        for sighting in spare:
            if sighting.score >= self.min_score and not _is_duplicate(sighting.window, visible):
                self.members.append(Member(self.setup, scene, sighting, self.lost_after))
                visible.append(sighting.window)

    def _confirm(self, scene: Scene) -> None:
        """Give an id to each newcomer with enough evidence: a hidden member's, if one fits."""
        ready = [
            m for m in self.members if not m.target.id and m.target.status == "visible" and self._is_sure(m)
        ]
        hidden = [m for m in self.members if m.target.id and m.target.status != "visible"]
        if ready and hidden:
            for row, column in assign(_return_odds(scene, hidden, ready)).items():
                ready[column].target.id = hidden[row].target.id
                ready[column].appearance.absorb(hidden[row].appearance)
                self.members.remove(hidden[row])
        for member in ready:
            if not member.target.id:
                self._n_ids += 1
                member.target.id = self._n_ids

    def _is_sure(self, member: Member) -> bool:
        # Face detectors seldom see what is not there.
        if self.setup.target == "face":
            return True
        if member.n_detections == 1 and member.evidence >= (1.0 if self._n_ids else _SURE_SCORE):
            return True
        n_runs = _CONFIRM_SECONDS / self._detector.interval
        return member.evidence >= min(max(n_runs, _SURE_SCORE), _MAX_EVIDENCE)

    def _forget(self, scene: Scene) -> None:
        gone = [m for m in self.members if m.target.status == "lost"]
        gone.sort(key=lambda member: member.target.last_seen)
        surplus = set(gone[:-_MAX_REMEMBERED])
        self.members = [
            member
            for member in self.members
            if (member.target.id or not member.missed)
            and scene.time - member.target.last_seen <= self.memory
            and member not in surplus
        ]


def _signatures(members: list[Member]) -> np.ndarray:
    return np.array([member.appearance.signature for member in members])


def _return_odds(scene: Scene, hidden: list[Member], newcomers: list[Member]) -> np.ndarray:
    """Return the log odds that each newcomer is each hidden member, by all of the newcomer's views."""
    windows = np.array([member.target.window for member in newcomers])
    at_edge = [share_in_frame(window * _EDGE_PROBE, scene) < _WHOLLY_IN_FRAME for window in windows]
    by_place = np.where(at_edge, _EDGE_RETURN_ODDS, _INNER_RETURN_ODDS)
    priors = np.where([[member.departed] for member in hidden], DEPARTED_ODDS, by_place)
    return priors + log_odds(hidden, windows, _signatures(hidden) @ _signatures(newcomers).T)


def _is_duplicate(window: np.ndarray, others: list[np.ndarray]) -> bool:
    boxes = to_boxes(np.array([window, *others]))
    inside = intersection(boxes[0], boxes[1:]) / (window[2] * window[3])
    return bool(np.any((iou(boxes[0], boxes[1:]) > _DUPLICATE_IOU) | (inside > _DUPLICATE_COVER)))
