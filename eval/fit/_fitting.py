"""Fits an association by rounds of tracking and refitting, and searches its settings, for each fold."""

import logging
import multiprocessing
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from joblib import Parallel, delayed
from scipy.linalg import hadamard

from skappear.tracking import Association, Settings

from ._episodes import Episode, Outcome
from ._models import fit_parts

log = logging.getLogger(__name__)

# What the truth is worth in a guided round, in log odds.
_GUIDANCE = 6.0
# By the fold that each was fitted without; None is the fit on everything.
Associations = dict[int | None, Association]


class Step(NamedTuple):
    """How far a setting is tried each way: by this `size`, or by this factor if it `multiplies`."""

    size: float
    multiplies: bool = False

    def apply(self, value: float, times: float) -> float:
        return round(value * self.size**times if self.multiplies else value + self.size * times, 4)


class Plan(NamedTuple):
    """What to fit one half of an association on.

    The settings in `steps` are searched on the episodes whose group is in `objective`, which gives each such
    group's gain from an episode's scores. An effect of `least_effect` standard errors moves nothing.
    """

    episodes: Sequence[Episode]
    steps: Mapping[str, Step]
    objective: Mapping[str, Callable[[Mapping[str, float]], float]]
    least_effect: float = 1.0


def fit_association(
    plan: Plan, start: Associations, schedule: str, prior: float = 0.0, jobs: int = 1
) -> Associations:
    """Return `start` refitted by a `schedule` of letters.

    ``g`` tracks with the truth as a guide and refits, ``r`` does so unguided, and ``s`` searches settings.
    Each refit is on all rounds so far (DAgger), so the model learns from its own mistakes; ``f`` forgets
    those rounds. An episode is tracked by the association that leaves its fold out. `prior` is the share of
    each answer from `start`.
    """
    # joblib's usual backend takes the frames that a worker holds for a leak, and keeps starting it again.
    parallel = Parallel(jobs, backend=multiprocessing.get_context("spawn"), batch_size=1)
    current, rounds = start, list[tuple[Episode, Outcome]]()
    for letter in schedule:
        if letter == "f":
            rounds.clear()
            continue
        if letter == "s":
            current = _search(plan, current, parallel)
            continue
        guidance = _GUIDANCE if letter == "g" else 0.0
        outcomes = parallel(
            delayed(each.play)(current.get(each.case.fold, current[None]), guidance) for each in plan.episodes
        )
        _report("Guided" if letter == "g" else "Unguided", plan.episodes, outcomes)
        rounds += zip(plan.episodes, outcomes, strict=True)
        fitted = parallel(
            delayed(fit_parts)([o.samples for e, o in rounds if _is_in(e, fold)], start[fold], prior)
            for fold in current
        )
        current = {
            fold: Association(new.parts, current[fold].settings)
            for fold, new in zip(current, fitted, strict=True)
        }
    return current


def _search(plan: Plan, current: Associations, parallel: Parallel) -> Associations:
    """Try every setting a step up and down at once, by a Plackett-Burman design, and take the clear gains.

    Every run informs every setting, so this tells far smaller effects from noise than trying each in turn.
    """
    episodes = [each for each in plan.episodes if each.group in plan.objective and each.is_searched]
    design = hadamard(2 ** len(plan.steps).bit_length())[:, 1 : len(plan.steps) + 1]
    trials = {fold: [_stepped(each, plan.steps, row) for row in design] for fold, each in current.items()}
    scores = parallel(delayed(each.compare)(trials.get(each.case.fold, trials[None])) for each in episodes)
    gains = np.transpose(
        [list(map(plan.objective[e.group], each)) for e, each in zip(episodes, scores, strict=True)]
    )
    effects = design.T @ gains / len(design)
    searched = {}
    for fold, association in current.items():
        own = effects[:, [_is_in(each, fold) for each in episodes]]
        strength = own.sum(axis=1) / (np.sqrt((own**2).sum(axis=1)) + 1e-12)
        # Shrunk towards no change.
        searched[fold] = _stepped(
            association, plan.steps, np.sign(strength) * np.clip(np.abs(strength) - plan.least_effect, 0, 1)
        )
        log.info(
            "Without fold %s, in standard errors: %s",
            fold,
            dict(zip(plan.steps, strength.round(1).tolist(), strict=True)),
        )
    return searched


def _stepped(association: Association, steps: Mapping[str, Step], times: np.ndarray) -> Association:
    settings: Settings = association.settings
    values = {
        name: step.apply(getattr(settings, name), n)
        for (name, step), n in zip(steps.items(), times.tolist(), strict=True)
    }
    return Association(association.parts, replace(settings, **values))


def _is_in(episode: Episode, left_out: int | None) -> bool:
    return left_out is None or episode.case.fold != left_out


def _report(title: str, episodes: Sequence[Episode], outcomes: Sequence[Outcome]) -> None:
    groups = defaultdict(list)
    for episode, outcome in zip(episodes, outcomes, strict=True):
        groups[episode.group].append(outcome.scores[episode.task.headline or ""])
    log.info("%s: %s", title, "; ".join(f"{group} {np.mean(scores):.3g}" for group, scores in groups.items()))
