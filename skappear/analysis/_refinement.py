"""Tracks with hindsight: joined, bridged, cleared of flickers, smoothed and named from the start."""

import json
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from importlib import resources
from typing import Any, Self

import numpy as np

from ._joining import gap_odds, successors
from ._names import UNKNOWN, backdate_names
from ._runs import bounds, changes, neighbours, spread
from ._smoothing import smooth_boxes
from ._table import ColumnBuilder, Table, batches, best_rows, is_given, with_tentative


@dataclass(frozen=True)
class Refinement:
    """The settings of `Tracks.refine`, in seconds unless stated. `fitted` gives those that it uses.

    Attributes
    ----------
    join_odds : float
        Two tracks are joined above these log odds of being one target; infinity joins none.
    declined_odds : float
        The further log odds needed if the tracker kept any id over as long a gap, and so had its chance.
    max_gap, gap_odds : float
        A gap is bridged if it is a join, if the tracker held the target throughout, or if it is no longer
        than `max_gap` and the motion on its two sides gives log odds above `gap_odds`.
    min_length : float
        A track that is visible for less, and has no name, is a flicker.
    centre_smoothing, size_smoothing : float
        The widths of the smoother; 0 leaves visible boxes as they are.
    max_shift : float
        Smoothing moves and resizes a visible box by less than this share of its sides, beyond its jitter.
    min_confidence : float
        A lone target's hidden box is kept from this confidence up, where it is a candidate's and no forecast.
    motion_weights, appearance_weights : sequence of float
        The logistic models of a join, without signatures and with them; the intercept is last.
    """

    join_odds: float
    declined_odds: float
    max_gap: float
    gap_odds: float
    min_length: float
    centre_smoothing: float
    size_smoothing: float
    max_shift: float
    min_confidence: float
    motion_weights: Sequence[float]
    appearance_weights: Sequence[float]

    def __post_init__(self) -> None:
        for name in ("max_gap", "min_length", "centre_smoothing", "size_smoothing"):
            if not 0 <= getattr(self, name) < math.inf:
                raise ValueError(f"{name} is 0 or more seconds; got {getattr(self, name)}.")
        if not 0 < self.max_shift < math.inf:
            raise ValueError(f"max_shift is more than 0; got {self.max_shift}.")

    @classmethod
    def fitted(cls, fold: int | None = None, **changes: Any) -> Self:
        """Return the settings that were fitted on all the data or all but one `fold`, with any `changes`."""
        fits = json.loads((resources.files(__package__) / "refinement.json").read_bytes())
        if (name := "default" if fold is None else f"fold-{fold}") not in fits:
            raise ValueError(f"There are no settings for {name}; there are {', '.join(fits)}.")
        return cls(**fits[name] | changes)


def refined_columns(tracks: Table, settings: Refinement) -> dict[str, Any]:
    """Return the columns of the refined `tracks`, some of which are visible."""
    ids = np.unique(tracks.id)
    chains = dict(zip(ids.tolist(), ids.tolist(), strict=True))
    for before, after in successors(tracks, settings).items():
        chains[after] = chains[before]
    chain_ids = np.array(list(chains.values()))
    clock = _clock(tracks)
    builder = ColumnBuilder()
    builder.add(replace(tracks[:0], tentative=None).columns)
    for batch in batches(tracks, chain_ids[np.searchsorted(ids, tracks.id)]):
        batch = backdate_names(with_tentative(batch[np.argsort(batch.id, kind="stable")]))
        tracklet = batch.id
        batch = replace(batch, id=chain_ids[np.searchsorted(ids, tracklet)])
        rows = best_rows(batch)
        rows = rows[_lasts(batch[rows], settings.min_length if len(ids) > 1 else 0)]
        if len(rows):
            batch = _place(_bridge(batch[rows], tracklet[rows], clock, settings), settings, len(ids) == 1)
            # One target has a row in every frame, whatever is known of it.
            builder.add((batch if len(ids) == 1 else batch[batch.status != "lost"]).columns)
    return builder.take()


def _clock(tracks: Table) -> tuple[np.ndarray, np.ndarray]:
    """Return the frames that have a row, and their times."""
    is_new = changes(tracks.frame)
    return tracks.frame[is_new], tracks.time[is_new]


def _lasts(tracks: Table, min_length: float) -> np.ndarray:
    """Return whether each row's track is more than a flicker."""
    first, last = bounds(changes(tracks.id))
    n_visible = np.add.reduceat(tracks.status == "visible", first)
    lasts = n_visible >= min_length * tracks.frame_rate
    if tracks.name is not None:
        lasts |= np.logical_or.reduceat(is_given(tracks.name) & (tracks.name != UNKNOWN), first)
    return np.repeat(lasts & (n_visible > 0), last - first + 1)


def _bridge(
    tracks: Table, tracklet: np.ndarray, clock: tuple[np.ndarray, np.ndarray], settings: Refinement
) -> Table:
    """Return `tracks` with an occluded row in each frame of a bridged gap. Other hidden rows are lost."""
    is_visible = tracks.status == "visible"
    seen = np.flatnonzero(is_visible)
    before, after = seen[:-1], seen[1:]
    n_frames = tracks.frame[after] - tracks.frame[before] - 1
    n_held = np.diff(np.cumsum(tracks.status == "occluded")[seen])
    is_bridged = (n_held == n_frames) | (tracklet[before] != tracklet[after])
    # A target that left the picture and came back, or someone who was taken for it, kept to no straight line.
    doubtful = np.flatnonzero(~is_bridged & (n_frames <= settings.max_gap * tracks.frame_rate))
    is_bridged[doubtful] = gap_odds(tracks[seen], doubtful, settings) > settings.gap_odds
    is_bridged &= tracks.id[before] == tracks.id[after]
    if tracks.shot is not None:
        is_bridged &= tracks.shot[before] == tracks.shot[after]

    in_bridge = np.zeros(len(tracks), bool)
    in_bridge[seen[0] : seen[-1]] = np.repeat(is_bridged, after - before)
    source, offset = spread(np.where(in_bridge, np.diff(tracks.frame, append=0), 1))
    full, is_added = tracks[source], offset > 0
    full.frame[:] += offset
    full.time[is_added] = np.interp(full.frame[is_added], *clock)
    full.confidence[is_added] = 0
    is_hidden = is_added | ~is_visible[source]
    full.status[is_hidden & in_bridge[source]] = "occluded"
    full.status[is_hidden & ~in_bridge[source]] = "lost"
    return full


def _place(tracks: Table, settings: Refinement, is_alone: bool) -> Table:
    """Return `tracks` with smooth boxes, and hidden ones on the straight line between two sightings."""
    is_visible, rate = tracks.status == "visible", tracks.frame_rate
    seen = tracks[is_visible]
    is_start = changes(
        seen.id, seen.frame - np.arange(len(seen)), *([] if seen.shot is None else [seen.shot])
    )
    widths = settings.centre_smoothing * rate, settings.size_smoothing * rate
    boxes = tracks.box.copy()
    boxes[is_visible] = smooth_boxes(seen.box, is_start, *widths, settings.max_shift)

    before, after = neighbours(is_visible, tracks.id)
    # A hidden row of one half or more is another tracker's, whose confidence says nothing of its box.
    is_kept = is_visible | (
        is_alone & (tracks.confidence >= settings.min_confidence) & (tracks.confidence < 0.5)
    )
    rows = np.flatnonzero(~is_kept & (before >= 0) & (after >= 0))
    before, after = before[rows], after[rows]
    share = (tracks.frame[rows] - tracks.frame[before]) / (tracks.frame[after] - tracks.frame[before])
    boxes[rows] = boxes[before] + share[:, None] * (boxes[after] - boxes[before])
    return replace(tracks, box=boxes)
