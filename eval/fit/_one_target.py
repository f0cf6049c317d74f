"""What the pinned tracklets' half of an association is fitted on."""

from collections.abc import Mapping, Sequence

from skappear.datasets import Clip, Crowd, make_crossing, make_moving_target

from ..tasks import LongOcclusion, Pursuit, Tracking, Twins
from ..tasks._many_people import as_crowd
from ..tasks._pursuits import as_clip, from_first_box
from ._episodes import Episode
from ._fitting import Plan, Step

ONE_STEPS = {
    "follow_odds": Step(0.6),
    "return_odds": Step(0.6),
    "sure_odds": Step(0.8),
    "stubbornness": Step(1.8, True),
    "view_seconds": Step(1.5, True),
    "still_odds": Step(0.6),
    "manifold_share": Step(1.4, True),
    "colour_weight": Step(1.5, True),
    "caution": Step(1.8, True),
    "peak_width": Step(1.2, True),
    "scale_gain": Step(1.4, True),
    "aspect_gain": Step(1.8, True),
    "hysteresis": Step(0.8),
    "verifier_shift": Step(1.6, True),
    "verifier_size": Step(1.6, True),
}
# Once it has learned the wrong thing, an unguided tracker's match says nothing, and these would ignore it.
_GUIDED = ("follow", "verified follow")
# So much of a clip, and of a walk to a pillar, is used: more of the same teaches little.
_MAX_FRAMES, _PILLAR_SECONDS = 300, 9


def one_target_plan(
    clips: Mapping[str, Clip], crowds: Mapping[str, Crowd], verifiers: Sequence[str | None]
) -> Plan:
    """Return episodes of the footage as it is, behind painted pillars each way, and of generated scenes."""
    everything = {**clips, **crowds}
    generated = {
        **Tracking().generate(),
        "removed": as_clip(make_moving_target(90, pillar=(120, 200)), "object"),
        **{f"crossing-{seed}": as_crowd(make_crossing(3, random_state=seed)) for seed in (11, 12)},
    }
    twins = Twins(n_pairs=1, random_state=1)
    groups = {
        "tracking": (Tracking(), clips or everything),
        "pillars": (LongOcclusion(texture=1), everything),
        "backwards": (LongOcclusion(reverse=True, texture=2), everything),
        "crowds": (Tracking(), crowds if clips else {}),
        "generated": (Tracking(), generated),
        "twins": (twins, twins.generate()),
    }
    # The search plays each clip with one of the verifiers in turn, which halves its cost.
    # A twin who looks perfect and is wrong would teach the other parts that looks count for nothing.
    episodes = [
        Episode(
            group,
            task,
            _shortened(group, case),
            {"verifier": verifier},
            is_searched=number % len(verifiers) == turn,
            teaches="return" if group == "twins" else "",
        )
        for group, (task, dataset) in groups.items()
        for number, case in enumerate(task.all_cases(dataset)[:: 2 if group == "crowds" else 1])
        for turn, verifier in enumerate(verifiers)
    ]
    objective = {
        "tracking": lambda scores: scores["AUC"],
        "pillars": lambda scores: 0.2 * scores["recovered"],
    }
    return Plan(sorted(episodes, key=lambda each: -each.case.size), ONE_STEPS, objective, _GUIDED)


def _shortened(group: str, case: Pursuit) -> Pursuit:
    """Keep the start of a clip, and the end of a walk to a pillar."""
    if group == "crowds":
        return case[: _MAX_FRAMES // 4]
    if group not in ("pillars", "backwards"):
        return case[:_MAX_FRAMES]
    return from_first_box(case[-round(_PILLAR_SECONDS * case.footage.frame_rate) :])
