"""What the pinned tracklets' half of an association is fitted on."""

from collections.abc import Mapping, Sequence

import numpy as np

from skappear.datasets import Clip, Crowd, make_crossing, make_moving_target

from .._task import Task
from ..tasks import LongOcclusion, Pursuit, Tracking
from ..tasks._many_people import as_crowd
from ..tasks._occlusion import behind_pillar
from ..tasks._pursuits import as_clip, from_first_box
from ._episodes import Episode
from ._fitting import Plan, Step
from ._occluders import occluded

ONE_STEPS = {
    "follow_odds": Step(0.5),
    "return_odds": Step(0.5),
    "sure_odds": Step(0.6),
    "probation": Step(1.6, True),
    "visible_odds": Step(0.5),
    "stubbornness": Step(1.8, True),
    "least_trust": Step(0.05),
    "shown_odds": Step(0.3),
    "return_gain": Step(0.1),
    "colour_weight": Step(1.5, True),
    "restoring": Step(0.2),
    "colour_size": Step(0.12),
    "calibration": Step(0.25),
    "verifier_shift": Step(1.5, True),
    "verifier_size": Step(1.3, True),
}
# So much of a clip, and of a walk to a pillar, is used: more of the same teaches little.
_MAX_FRAMES, _PILLAR_SECONDS = 400, 9
# In standard errors, which come out too small: many episodes are of one video.
_LEAST_EFFECT = 2.0


def one_target_plan(
    clips: Mapping[str, Clip], crowds: Mapping[str, Crowd], verifiers: Sequence[str | None]
) -> Plan:
    """Return episodes of the footage as it is, behind painted pillars and passers-by, and of drawn scenes."""
    everything, tracking, random = {**clips, **crowds}, Tracking(), np.random.default_rng(0)
    generated = {
        **tracking.generate(),
        "removed": as_clip(make_moving_target(90, pillar=(120, 200)), "object"),
        **{f"crossing-{seed}": as_crowd(make_crossing(3, random_state=seed)) for seed in (11, 12)},
    }
    pursuits = tracking.all_cases(clips or everything)
    cases: list[tuple[str, Task, Pursuit]] = [("tracking", tracking, each[:_MAX_FRAMES]) for each in pursuits]
    for pillars in (LongOcclusion(texture=1), LongOcclusion(reverse=True, texture=2)):
        cases += [("pillars", pillars, _shortened(each)) for each in pillars.all_cases(everything)]
    cases += [("passers-by", tracking, each) for case in pursuits for each in occluded(case, random)]
    cases += [("generated", tracking, each) for each in tracking.all_cases(generated)]
    # The search plays each case with one of the verifiers in turn, which halves its cost.
    episodes = [
        Episode(group, task, case, {"verifier": verifier}, is_searched=number % len(verifiers) == turn)
        for number, (group, task, case) in enumerate(cases)
        for turn, verifier in enumerate(verifiers)
    ]
    objective = {
        "tracking": lambda scores: scores["AUC"] - scores["called hidden %"] / 500,
        "pillars": _pillar_gain,
    }
    return Plan(sorted(episodes, key=lambda each: -each.case.size), ONE_STEPS, objective, _LEAST_EFFECT)


def _shortened(case: Pursuit) -> Pursuit:
    """Return the end of a walk to a pillar, from two seconds or more before the target first meets it."""
    rate, meeting = case.footage.frame_rate, int(np.argmax(behind_pillar(case) > 0))
    return from_first_box(case[max(round(min(case.size - _PILLAR_SECONDS * rate, meeting - 2 * rate)), 0) :])


def _pillar_gain(scores: Mapping[str, float]) -> float:
    """Overlap alone would reward calling a covered target visible, which misleads more than the reverse."""
    status = np.nan_to_num([scores["right when hidden %"], scores["right when clear %"]]) @ (2, 1) / 150
    return 0.2 * (scores["recovered"] + float(status))
