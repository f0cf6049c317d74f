"""Runs a tracker on one annotated case, and labels the decisions that it made."""

from collections import Counter, defaultdict, deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

from skappear import ManifoldTracker, MultiTargetTracker
from skappear.datasets import Footage
from skappear.geometry import box_to_window, iou, window_to_box
from skappear.tracking import Association, Decision

from .._runner import isolated
from .._task import Raw, Scores, Task
from ..tasks import Gathering, Pursuit
from ..tasks._occlusion import behind_pillar

# A box is labelled wrong at the first overlap with the truth, and right from the second.
_RIGHT_TARGET, _RIGHT_PERSON = (0.15, 0.55), (0.35, 0.6)
# A target is labelled visible while at most the first share is covered, and hidden from the second.
_COVERED = (0.3, 0.75)
# A tracker that has followed something else for this long has learned it, and its cues say nothing.
_ASTRAY_SECONDS = 0.7


class Samples(NamedTuple):
    """Rows of `cues`, and the `answers` that a part of the association should give for them."""

    cues: np.ndarray
    answers: np.ndarray


class Outcome(NamedTuple):
    """The task's `scores` of an episode's `raw` output, and `samples` for each part of the association."""

    scores: Scores
    samples: dict[str, Samples]
    raw: Raw


@dataclass(frozen=True)
class Episode:
    """A `case` of a `task`, for a tracker with these `parameters`. Episodes of one `group` are averaged."""

    group: str
    task: Task
    case: Pursuit | Gathering
    parameters: Mapping[str, Any] = field(default_factory=dict)
    is_searched: bool = True

    def compare(self, associations: Sequence[Association]) -> list[Scores]:
        """Return the task's scores under each of `associations`, decoding the case once if it is short."""
        case = self.case
        if isinstance(case, Pursuit):
            case = replace(
                case, footage=Footage.of_array(np.array(list(case.footage)), case.footage.frame_rate)
            )
        kind = ManifoldTracker if isinstance(case, Pursuit) else MultiTargetTracker
        makers = [partial(kind, association=each, **self.parameters) for each in associations]
        return [dict(self.task.score(case, isolated(self.task.run, make, case))) for make in makers]

    def play(self, association: Association, guidance: float = 0.0) -> Outcome:
        """Track the case under `association`.

        With `guidance`, the truth is worth that much in log odds. It keeps a poor association on its target.
        """
        labels = _OneTarget(self.case) if isinstance(self.case, Pursuit) else _ManyTargets(self.case)
        tracker = labels.tracker(guidance, association=association, **self.parameters)
        raw = isolated(self.task.run, lambda: tracker, self.case)
        samples = {
            part: Samples(*(np.array(column, np.float32) for column in zip(*rows, strict=True)))
            for part, rows in labels.rows.items()
            if rows
        }
        return Outcome(dict(self.task.score(self.case, raw)), samples, raw)


class _Labels:
    """Stands between a task and its tracker, and supervises the engine's decisions."""

    kind: type

    def __init__(self, frame_rate: float, target: str) -> None:
        self.rows: dict[str, list[tuple[np.ndarray, float]]] = defaultdict(list)
        self._frame_rate, self._target, self._frame = frame_rate, target, -1

    def tracker(self, guidance: float, **parameters: Any) -> "_Labels":
        self._tracker, self._guidance = (
            self.kind(self._target, frame_rate=self._frame_rate, **parameters),
            guidance,
        )
        return self

    def fit(self, *arguments: Any) -> None:
        self._tracker.fit(*arguments)
        self._frame += 1

    def update(self, *arguments: Any) -> Any:
        if hasattr(self._tracker, "engine_"):
            self._tracker.engine_.judge.supervisor = self._supervise
        self._frame += 1
        answer = self._tracker.update(*arguments)
        self._after_frame()
        return answer

    def _supervise(self, decision: Decision) -> np.ndarray:
        answers = self._answers(decision)
        self.rows[decision.part] += [row for row in zip(decision.cues, answers, strict=True) if row[1] >= 0]
        return self._guide(decision, np.array(answers)) if self._guidance else decision.odds

    def _guide(self, decision: Decision, answers: np.ndarray) -> np.ndarray:
        return decision.odds + self._guidance * np.nan_to_num(2 * answers - 1)

    def _answers(self, decision: Decision) -> list[float]:
        """Return from 0 to 1 how right each pair is, or NaN where that is not known."""
        raise NotImplementedError

    def _after_frame(self) -> None:
        raise NotImplementedError


class _OneTarget(_Labels):
    kind = ManifoldTracker

    def __init__(self, case: Pursuit) -> None:
        super().__init__(case.footage.frame_rate, case.target)
        self._boxes, self._astray_for, self._misled, self._chosen_at = case.boxes, 0.0, 0.0, 0
        self._chosen = None
        self._clear = 1 - _ramp(np.fmax(behind_pillar(case), case.covered), _COVERED)

    def _guide(self, decision: Decision, answers: np.ndarray) -> np.ndarray:
        """Only overrule wrong choices, so that the tracker doubts and learns as it would alone."""
        floor, ceiling = np.where(answers > 0.5, 2 * answers, -np.inf), np.where(answers < 0.2, -2.5, 1.0)
        return np.where(
            np.isnan(answers),
            decision.odds,
            decision.odds.clip(floor, np.where(answers > 0.5, np.inf, ceiling)),
        )

    def _answers(self, decision: Decision) -> list[float]:
        is_astray = self._astray_for > _ASTRAY_SECONDS
        # After following something else, it takes the true target for a bystander.
        parts = "follow" if self._misled > 0.2 else ("follow", "return")
        if is_astray or not decision.part.endswith(parts):
            return [np.nan] * len(decision.pairs)
        return [self._answer(candidate.window) for _, candidate in decision.pairs]

    def _answer(self, window: np.ndarray) -> float:
        box = self._boxes[self._frame]
        # A box of the wrong size can still be on the target.
        sides = np.sqrt(window[2:4] * box[2:])
        overlap = float(iou((*(window[:2] - sides / 2), *sides), box))
        return 0.0 if np.isnan(overlap) else self._clear[self._frame] * _ramp(overlap, _RIGHT_TARGET)

    def _after_frame(self) -> None:
        [pinned] = self._tracker.engine_.pinned
        chosen, name = pinned.tracklet.candidate, pinned.tracklet.setup.part
        if not pinned.is_following or chosen is self._chosen:
            return
        answer, elapsed = (
            self._answer(chosen.window),
            min((self._frame - self._chosen_at) / self._frame_rate, 0.2),
        )
        self._chosen, self._chosen_at = chosen, self._frame
        self._astray_for = 0.0 if answer else self._astray_for + elapsed
        self._misled += elapsed * (float(not answer) - self._misled)
        if answer > 0.5:
            true, found = box_to_window(self._boxes[self._frame]), chosen.finding.seen.window
            (shift, stretch), (wider, taller) = chosen.finding.estimates, np.log(true[2:4] / found[2:4])
            self.rows[name("shift")] += zip(shift, (true[:2] - found[:2]) / found[2:4], strict=True)
            self.rows[name("scale")].append((stretch[0], (wider + taller) / 2))
            self.rows[name("aspect")].append((stretch[1], (wider - taller) / 2))


class _ManyTargets(_Labels):
    kind = MultiTargetTracker

    def __init__(self, case: Gathering) -> None:
        super().__init__(case.crowd.footage.frame_rate, "person")
        self._boxes: dict[int, dict[int, np.ndarray]] = defaultdict(dict)
        for row in case.crowd.truth:
            self._boxes[int(row[0])][int(row[1])] = row[2:6]
        # Whom each tracklet's latest detections showed, or None for nobody.
        self._shown: dict[Any, deque[int | None]] = defaultdict(lambda: deque(maxlen=5))

    def _answers(self, decision: Decision) -> list[float]:
        boxes, answers = self._boxes[self._frame], []
        people = _match([each for _, each in decision.pairs], boxes) if decision.part == "detection" else {}
        for tracklet, other in decision.pairs:
            [(person, _)] = Counter(self._shown[tracklet] or [None]).most_common(1)
            if decision.part == "detection" and other in people:
                answers.append(np.nan if person is None else float(people[other] == person))
                continue
            overlap = iou(window_to_box(other.window), boxes[person]) if person in boxes else 0.0
            if decision.part == "carry":
                answers.append(_ramp(overlap, _RIGHT_PERSON))
            else:
                answers.append(0.0 if person is not None and overlap < _RIGHT_TARGET[0] else np.nan)
        return answers

    def _after_frame(self) -> None:
        detected = [each for each in self._tracker.engine_.tracklets if each.is_detected]
        people = _match([each.candidate for each in detected], self._boxes[self._frame])
        for tracklet in detected:
            self._shown[tracklet].append(people.get(tracklet.candidate))


def _match(candidates: list[Any], boxes: dict[int, np.ndarray]) -> dict[Any, int]:
    """Return the person whom each candidate shows, if any."""
    candidates, people = list(dict.fromkeys(candidates)), list(boxes)
    if not candidates or not people:
        return {}
    found = np.array([window_to_box(each.window) for each in candidates])
    overlaps = iou(found[:, None], list(boxes.values()))
    pairs = zip(*linear_sum_assignment(overlaps, maximize=True), strict=True)
    return {candidates[i]: people[j] for i, j in pairs if overlaps[i, j] > _RIGHT_PERSON[0]}


def _ramp(values: Any, limits: tuple[float, float]) -> Any:
    return np.clip((values - limits[0]) / (limits[1] - limits[0]), 0, 1)
