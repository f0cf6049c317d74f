"""What the tasks on whole pictures share: enrolment, the rates of naming, and the open-set ROC."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from skappear import Identity
from skappear.identify import EnrolmentRefusedError

from .. import _plots
from .._task import Raw, Run, Scores, mean

if TYPE_CHECKING:
    from matplotlib.figure import Figure

UNKNOWN, UNDECIDED, UNTRACKED = "unknown", "undecided", "untracked"
_ROC_RATES = np.geomspace(0.001, 1, 61)


def enrol(method: Any, name: str, frames: Any, box: Any = None) -> bool:
    """Enrol `frames`, by force if need be, as their owner would. Return whether that was needed."""
    try:
        method.enroll(name, frames, box)
    except EnrolmentRefusedError:
        method.enroll(name, frames, box, force=True)
        return True
    return False


def as_raw(identities: Sequence[Identity | None]) -> Raw:
    """Return each `answer`, a name or a status, with the `nearest` name and its `score`."""
    return {
        "answer": np.array([UNTRACKED if each is None else each.label or each.status for each in identities]),
        "nearest": np.array([(each and each.nearest) or "" for each in identities]),
        "score": np.array(
            [-np.inf if each is None or each.score is None else each.score for each in identities]
        ),
    }


def naming_rates(due: np.ndarray, given: np.ndarray) -> Scores:
    """Return how the answers `given` compare with those `due`: a name, or unknown for a stranger."""
    is_stranger, is_named = due == UNKNOWN, ~np.isin(given, (UNKNOWN, UNDECIDED, UNTRACKED))
    return {
        "named rightly %": 100 * mean((given == due)[~is_stranger]),
        "misnamed %": 100 * mean((is_named & (given != due))[~is_stranger]),
        "strangers named %": 100 * mean(is_named[is_stranger]),
    }


def identification_rates(raw: Raw, false_accept_rates: np.ndarray) -> np.ndarray:
    """Return the share of enrolled people named rightly at the thresholds that name those of strangers."""
    is_stranger, score = raw["due"] == UNKNOWN, raw["score"]
    thresholds = np.quantile(score[is_stranger], 1 - false_accept_rates, method="inverted_cdf")
    right = np.where(raw["nearest"] == raw["due"], score, -np.inf)[~is_stranger]
    return (right > thresholds[:, None]).mean(axis=1)


def open_set_roc(title: str, raws: Mapping[str, Raw]) -> list["Figure"]:
    """Return the plot of each method's `identification_rates`, if there are both strangers and others."""
    lines = {
        method: (100 * _ROC_RATES, 100 * identification_rates(raw, _ROC_RATES))
        for method, raw in raws.items()
        if 0 < np.mean(raw["due"] == UNKNOWN) < 1
    }
    if not lines:
        return []
    figure = _plots.curves(title, "strangers named, %", "named rightly, %", lines)
    axes = figure.axes[0]
    axes.set(xscale="log", ylim=(max(min(y.min() for _, y in lines.values()) - 2, 0), 100.2))
    axes.xaxis.set_major_formatter("{x:g}")
    return [figure]


def joined(raws: Sequence[Raw]) -> Raw:
    """Return several runs' outputs as one."""
    return {key: np.concatenate([raw[key] for raw in raws]) for key in raws[0]}


def pooled_by_group(runs: Sequence[Run]) -> dict[str, Raw]:
    """Return the joined outputs of the runs whose cases have each `group`."""
    groups = dict.fromkeys(run.case.group for run in runs)
    return {group: joined([run.raw for run in runs if run.case.group == group]) for group in groups}
