"""How far a mean over cases can be trusted."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.stats import bootstrap

from ._task import mean


class Interval(NamedTuple):
    """A mean and the ends of its 95% interval, which are NaN for fewer than two cases."""

    mean: float
    low: float
    high: float


def mean_interval(scores: ArrayLike) -> Interval:
    """Return a mean with its 95% percentile bootstrap interval.

    Parameters
    ----------
    scores : array-like of shape (n,)
        One for each case. Those that are not finite are left out.

    Returns
    -------
    Interval
    """
    values = np.asarray(scores, dtype=float)
    values = values[np.isfinite(values)]
    if len(values) < 2:
        return Interval(mean(values), np.nan, np.nan)
    ends = bootstrap((values,), np.mean, method="percentile", random_state=0).confidence_interval
    return Interval(mean(values), float(ends.low), float(ends.high))


def paired_difference(scores: ArrayLike, baseline: ArrayLike) -> Interval:
    """Return the mean of ``scores - baseline``, resampling each case's two scores together.

    Parameters
    ----------
    scores, baseline : array-like of shape (n,)

    Returns
    -------
    Interval

    Examples
    --------
    >>> paired_difference([3, 12, 52], [1, 10, 50])
    Interval(mean=2.0, low=2.0, high=2.0)
    """
    with np.errstate(invalid="ignore"):
        return mean_interval(np.subtract(scores, baseline))


def difference_columns(scores: Mapping[str, float], baseline: Mapping[str, float]) -> dict[str, Any]:
    """Return a table's columns that compare scores by case with a baseline's, on the cases that both have."""
    shared = [case for case in scores if case in baseline]
    ours, theirs = (np.array([side[case] for case in shared]) for side in (scores, baseline))
    columns = ("difference", "difference low", "difference high")
    return dict(zip(columns, paired_difference(ours, theirs), strict=True)) | {
        "cases better": int((ours > theirs).sum()),
        "cases worse": int((ours < theirs).sum()),
    }
