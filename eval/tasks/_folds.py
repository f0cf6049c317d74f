"""Scoring a tracker with weights that were fitted without the case's fold."""

from typing import Any

import numpy as np

from .._task import Raw, tell


def hold_out(tracker: Any, fold: int | None, out_of_fold: bool) -> Raw:
    """Replace the default `association` by the one that never saw `fold`; return a record of what was done.

    Weights that the user chose are left alone, and nothing is claimed about them.
    """
    association = getattr(tracker, "association", None)
    if fold is None or not isinstance(association, str) or association != "default":
        return {}
    if out_of_fold:
        tell(tracker, association=f"fold-{fold}")
    return {"out_of_fold": np.array(tracker.association != "default")}
