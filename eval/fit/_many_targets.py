"""What the ordinary tracklets' half of an association is fitted on."""

from collections.abc import Mapping, Sequence

from skappear.datasets import Crowd

from ..tasks import ManyPeople
from ._episodes import Episode
from ._fitting import Plan, Step

_STEPS = {
    "detection_odds": Step(0.8),
    "carry_odds": Step(0.5),
    "centre_seconds": Step(1.8, True),
    "size_seconds": Step(1.8, True),
}


def many_targets_plan(crowds: Sequence[Mapping[str, Crowd]]) -> Plan:
    """Return episodes of `crowds`, a data set for each detector, detected on every frame and every fourth."""
    episodes = [
        Episode(group, task, case)
        for task in (ManyPeople(), ManyPeople(detect_every=4))
        for group, dataset in [*(("people", each) for each in crowds), ("generated", task.generate())]
        for case in task.all_cases(dataset)
    ]
    return Plan(episodes, _STEPS, {"people": lambda scores: scores["HOTA"] + scores["IDF1"]})
