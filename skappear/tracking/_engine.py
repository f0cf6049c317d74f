"""The one tracking loop: predict, localise, propose, assign, update; start, re-identify and end tracklets."""

from itertools import permutations

import numpy as np

from ..geometry import intersection, iou
from ..results import Track
from ._assignment import Judge, best_pairs, to_confidence
from ._configurations import CONFIGURATIONS
from ._cues import Carry
from ._detector_model import DetectorModel, to_boxes
from ._layers import covered_shares
from ._motion import KalmanMotion
from ._parts import Candidate, Match, Parts, Scene, Setup
from ._pinned import Pinned
from ._tracklet import Tracklet
from .colour import ColourAppearance, ColourSearch

# A tracklet learns its looks while less than the first share is covered, and above the second it is hidden,
# if the detector has missed it too.
_LEARN_COVER, _HIDDEN_COVER = 0.15, 0.6
# A spare candidate starts no tracklet if it lies this far inside a visible one.
_DUPLICATE_COVER = 0.7
# A newcomer gets an id once its detections' scores sum to enough, which is at least the first of these.
# In the detector's first run everyone is new, and one good score will do.
_SURE_SCORE, _FIRST_SCORE = 0.9, 0.8
# A hidden tracklet has left if less than this share of its forecast is in the frame, within these seconds.
_MIN_IN_FRAME, _DEPARTURE_SECONDS = 0.6, 1.5
# With the detector silent for this long, tracklets are pinned: they must follow size and return unaided.
_SILENT_SECONDS = 1.0
_MAX_REMEMBERED = 200


class Engine:
    """Every tracklet of one video.

    An ordinary tracklet is a colour template that detections correct. A pinned one has an identity that a
    user gave, and parts that need no detector; whatever else its search finds becomes an ordinary tracklet
    with no id, so that look-alikes are known as such.
    """

    def __init__(self, setup: Setup, lost_after: float, min_score: float = 0.0, memory: float = 0.0) -> None:
        self.setup, self.lost_after, self.min_score, self.memory = setup, lost_after, min_score, memory
        self.tracklets: list[Tracklet] = []
        self.pinned: list[Pinned] = []
        self.judge, self.detector = Judge(setup.association), DetectorModel(setup)
        self.settings, self.shot, self._n_ids = setup.association.settings, 0, 0

    @property
    def windows(self) -> list[np.ndarray]:
        """Those of the visible targets, which are no guide to the camera's motion."""
        return [each.window for each in self._everyone if each.id and each.status == "visible"]

    @property
    def is_in_doubt(self) -> bool:
        """Whether a newcomer awaits confirmation, or pixels have lost someone whom the detector last saw."""
        return any(
            not each.id or (each.status != "visible" and not each.is_missed) for each in self.tracklets
        )

    @property
    def _everyone(self) -> list[Tracklet]:
        return [*(pinned.tracklet for pinned in self.pinned), *self.tracklets]

    def pin(self, scene: Scene, parts: Parts, candidate: Candidate) -> None:
        """Start a pinned tracklet."""
        tracklet = Tracklet(parts, self.setup, scene, candidate)
        self._give_id(tracklet)
        self.pinned.append(Pinned(tracklet, self.judge, self.lost_after))

    def tracks(self) -> list[Track]:
        """Return the latest result of each tracklet that has an id."""
        return [each.track(self.shot) for each in sorted(self._everyone, key=lambda each: each.id) if each.id]

    def step(self, scene: Scene, detections: list[Candidate] | None = None) -> None:
        """Follow everyone into `scene`, with its `detections` if a detector ran on it."""
        has_detector = self.detector.n_runs > 0
        if scene.cut:
            self.shot, self.tracklets = self.shot + 1, []
            self.pinned = [] if has_detector else self.pinned
        for pinned in self.pinned:
            pinned.predict(scene)
        for tracklet in self.tracklets:
            tracklet.predict(scene)
        if not has_detector and len(self.pinned) == 1 and self.pinned[0].glance(scene, self.tracklets):
            return
        for tracklet in self.tracklets:
            if tracklet.prediction.hidden_for <= self.settings.search_seconds or not tracklet.is_missed:
                tracklet.match = tracklet.localise(scene)
        if detections is not None:
            self._unpin(scene)
        spare = [] if detections is None else self._assign(scene, detections)
        for pinned in self.pinned:
            spare += pinned.step(scene, [each for each in self._everyone if each is not pinned.tracklet])
        self._settle(scene)
        self._start(scene, spare)
        self._confirm(scene)
        self._forget(scene)
        # A pinned tracklet's search cannot make embeddings.
        if has_detector and scene.time - self.detector.last_run > _SILENT_SECONDS and not self.detector.width:
            self._pin_visible(scene)

    def correct(self, scene: Scene, match: Match | None) -> None:
        """In place of `step`, be told where the one pinned target is, or that it is hidden."""
        self.shot, self.tracklets, [pinned] = self.shot + scene.cut, [], self.pinned
        pinned.predict(scene)
        pinned.settle(scene, match)

    def _assign(self, scene: Scene, detections: list[Candidate]) -> list[Candidate]:
        """Give detections to tracklets, and return the rest."""
        margins = self.judge.margins(scene, self.tracklets, detections)
        # A detection that suits two tracklets often spans both people, so it corrects each of them less.
        claims = np.expm1(np.clip(margins, 0, 100))
        owners = {detections[column]: (row, column) for row, column in best_pairs(margins)}
        total = sum(candidate.signature for candidate in owners)
        for candidate, (row, column) in owners.items():
            tracklet, share = self.tracklets[row], claims[row, column] / claims[:, column].sum()
            if len(owners) > 1:
                tracklet.compare((total - candidate.signature) / (len(owners) - 1))
            self.detector.learn(tracklet.candidate, candidate)
            tracklet.take(scene, candidate, self.detector.distrust, share)
        for tracklet in self.tracklets:
            tracklet.sought_at = scene.time
        return [each for each in detections if each not in owners and each.score >= self.min_score]

    def _settle(self, scene: Scene) -> None:
        """Decide who is visible, given who is in front, and learn from them."""
        in_front = [each.tracklet.window for each in self.pinned if each.is_following]
        # Pinned tracklets have no colour templates, so of two in one place the lower feet are in front.
        for one, other in permutations((each.tracklet for each in self.pinned), 2):
            rear, front = to_boxes([one.window, other.window])
            if one.status == other.status == "visible" and rear[1] + rear[3] < front[1] + front[3]:
                one.status = "occluded" if iou(rear, front) > 0.5 else "visible"
        covers = dict(zip(self.tracklets, covered_shares(scene, self.tracklets, in_front), strict=True))
        pairs = [(each, each.match) for each in self.tracklets if each.match and not each.is_detected]
        if pairs:
            cues = np.array([_carry_cues(scene, each, match) for each, match in pairs])
            margins = self.judge.log_odds("carry", cues, pairs) - self.settings.carry_odds
            for (tracklet, match), margin in zip(pairs, margins.tolist(), strict=True):
                tracklet.match = Match(match.window, to_confidence(margin))
        for tracklet, cover in covers.items():
            most = _HIDDEN_COVER if tracklet.is_missed else self.settings.hidden_cover
            tracklet.decide(scene, None if cover > most else tracklet.match, self.lost_after)
            if tracklet.status == "visible":
                tracklet.learn_motion(scene)
                # What the detector misses is probably covered by something that has no track.
                if cover <= _LEARN_COVER and not tracklet.is_missed:
                    tracklet.parts.appearance.learn(scene, tracklet.window)
                    if tracklet.is_detected:
                        tracklet.remember(scene, tracklet.candidate.signature)
            elif tracklet.departed or tracklet.share_in_frame(scene, tracklet.window) < _MIN_IN_FRAME:
                # An old forecast says little about where the target went.
                tracklet.departed |= tracklet.prediction.hidden_for < _DEPARTURE_SECONDS
                tracklet.status = "lost"

    def _start(self, scene: Scene, spare: list[Candidate]) -> None:
        for label in dict.fromkeys(each.label for each in spare):
            boxes = to_boxes([t.window for t in self.tracklets if t.status == "visible" and t.label == label])
            for candidate in (each for each in spare if each.label == label):
                if not self._is_duplicate(box := to_boxes([candidate.window]), boxes):
                    self.tracklets.append(Tracklet(self._ordinary_parts(), self.setup, scene, candidate))
                    boxes = np.vstack([boxes, box])

    def _ordinary_parts(self) -> Parts:
        # The drift is fitted to detections, so a pinned target's look-alikes keep the default.
        motion = KalmanMotion(self.settings.speed_drift) if self.detector.n_runs else KalmanMotion()
        return Parts(ColourAppearance(), ColourSearch(), motion)

    def _is_duplicate(self, box: np.ndarray, others: np.ndarray) -> bool:
        inside = intersection(box, others) / box[0, 2:].prod()
        return bool(
            np.any((iou(box, others) > self.settings.duplicate_overlap) | (inside > _DUPLICATE_COVER))
        )

    def _confirm(self, scene: Scene) -> None:
        """Give an id to each newcomer with enough evidence: a hidden tracklet's, if one fits."""
        ready = [
            each
            for each in self.tracklets
            if not each.id and each.status == "visible" and self._is_sure(each)
        ]
        hidden = [each for each in self.tracklets if each.id and each.status != "visible"] if ready else []
        views = [Candidate(each.window, each.signature, each.mean_score, label=each.label) for each in ready]
        margins = self.judge.margins(scene, hidden, views, [each.origin for each in ready])
        for row, column in best_pairs(margins):
            ready[column].absorb(hidden[row])
            self.tracklets.remove(hidden[row])
        for tracklet, best in zip(ready, margins.max(axis=0, initial=-np.inf), strict=True):
            # More views settle a close call, and a new id cannot be taken back.
            if not tracklet.id and (best < -self.settings.close_call or self._is_sure(tracklet, 2)):
                self._give_id(tracklet)

    def _is_sure(self, tracklet: Tracklet, caution: float = 1.0) -> bool:
        # Face detectors seldom see what is not there.
        if self.setup.target == "face":
            return tracklet.evidence > 0
        if tracklet.n_detections == 1 and tracklet.evidence >= (
            _FIRST_SCORE if self.detector.n_runs == 1 else 1
        ):
            return True
        n_runs = max(self.settings.confirm_seconds / self.detector.interval, _SURE_SCORE)
        return tracklet.evidence >= caution * min(n_runs, self.settings.confirm_evidence)

    def _give_id(self, tracklet: Tracklet) -> None:
        self._n_ids += 1
        tracklet.id = self._n_ids

    def _forget(self, scene: Scene) -> None:
        lost = sorted(
            (each for each in self.tracklets if each.status == "lost"), key=lambda each: each.last_seen
        )
        ended = {*lost[:-_MAX_REMEMBERED]}
        for tracklet in self.tracklets:
            if scene.time - tracklet.last_seen > self.memory if tracklet.id else tracklet.is_missed:
                ended.add(tracklet)
        look_alikes = [each for each in self.tracklets if not each.evidence]
        ended.update(
            set(look_alikes).difference(*(pinned.rivals(scene, look_alikes) for pinned in self.pinned))
        )
        self.tracklets = [each for each in self.tracklets if each not in ended]

    def _pin_visible(self, scene: Scene) -> None:
        for tracklet in [each for each in self.tracklets if each.id and each.status == "visible"]:
            others = to_boxes([each for each in self.windows if each is not tracklet.window])
            if not self._is_duplicate(to_boxes([tracklet.window]), others):
                self.tracklets.remove(tracklet)
                tracklet.restart(CONFIGURATIONS["default"](), scene)
                self.pinned.append(Pinned(tracklet, self.judge, self.lost_after))

    def _unpin(self, scene: Scene) -> None:
        while self.pinned:
            tracklet = self.pinned.pop().tracklet
            tracklet.window = tracklet.prediction.window
            tracklet.restart(self._ordinary_parts(), scene)
            self.tracklets = [tracklet, *(each for each in self.tracklets if each.evidence)]


def _carry_cues(scene: Scene, tracklet: Tracklet, match: Match) -> Carry:
    missed_for = max(tracklet.sought_at - tracklet.detected_at, 0) if tracklet.evidence else 0
    return Carry(
        similarity=match.confidence,
        missed=float(missed_for > 0),
        missed_for=np.log1p(4 * missed_for),
        history=np.log(min(tracklet.detected_at - tracklet.born + 0.1, 3)) if tracklet.evidence else 0.0,
        score=tracklet.mean_score if tracklet.evidence else 0.8,
        inside=tracklet.share_in_frame(scene, match.window),
    )
