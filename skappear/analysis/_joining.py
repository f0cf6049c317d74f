"""Which track continues which: a logistic model of each end and later start, and one assignment."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ._names import settled_names
from ._runs import bounds, changes, spread
from ._table import Table, batches

if TYPE_CHECKING:
    from ._refinement import Refinement

MOTION_FEATURES = ("log gap", "log distance", "log miss", "log turn", "change of height")
FEATURES = (*MOTION_FEATURES, "similarity")

# These bound the work: seconds between an end and a start, and the starts that one end is compared with.
_HORIZON, _MOST_STARTS = 5.0, 500
_ENDS_AT_ONCE = 500
# Velocity and size are taken over the first or last second of a track.
_END_SECONDS = 1.0
# Added before a logarithm is taken: in seconds or target sizes, less than this tells nothing more.
_RESOLUTION = 0.1


class Ends(NamedTuple):
    """How each track begins, or how each ends. Velocities are in pixels a second."""

    id: np.ndarray
    frame: np.ndarray
    time: np.ndarray
    centre: np.ndarray
    velocity: np.ndarray
    size: np.ndarray
    longest_gap: np.ndarray
    shot: np.ndarray
    label: np.ndarray
    name: np.ndarray


def find_ends(tracks: Table) -> tuple[Ends, Ends]:
    """Return the first and last sightings of the tracks, of which at least one is ever visible."""
    parts = [_ends(seen) for batch in batches(tracks) if len(seen := batch[batch.status == "visible"])]
    heads, tails = (Ends(*map(np.concatenate, zip(*side, strict=True))) for side in zip(*parts, strict=True))
    if tracks.shot is None:
        # Files do not record cuts. Where everyone is replaced from one frame to the next, there was one.
        n_begun, n_ended = (np.searchsorted(np.sort(side.frame), heads.frame) for side in (heads, tails))
        cuts = np.unique(heads.frame[(n_begun == n_ended) & np.isin(heads.frame - 1, tails.frame)])
        heads, tails = (
            side._replace(shot=np.searchsorted(cuts, side.frame, "right")) for side in (heads, tails)
        )
    return heads, tails


def _ends(seen: Table) -> tuple[Ends, Ends]:
    first, last = bounds(changes(seen.id))
    track = np.repeat(np.arange(len(first)), last - first + 1)
    states = np.column_stack([seen.box[:, :2] + seen.box[:, 2:] / 2, seen.box[:, 2:]])
    shot = np.zeros(len(seen)) if seen.shot is None else seen.shot
    label = np.full(len(seen), None) if seen.label is None else seen.label
    name = settled_names(seen)
    gaps = np.maximum.reduceat(np.diff(seen.time, prepend=0) * ~changes(seen.id), first)

    def at(row: np.ndarray) -> Ends:
        time = seen.time - seen.time[row][track]
        weight = (np.abs(time) <= _END_SECONDS).astype(float)
        weight /= np.add.reduceat(weight, first)[track]
        time -= np.add.reduceat(weight * time, first)[track]
        slope = np.add.reduceat((weight * time)[:, None] * states[:, :2], first)
        slope /= np.maximum(np.add.reduceat(weight * time**2, first), 1e-9)[:, None]
        size = np.add.reduceat(weight[:, None] * states[:, 2:], first)
        return Ends(
            seen.id[row],
            seen.frame[row],
            seen.time[row],
            states[row, :2],
            slope,
            size,
            gaps,
            shot[row],
            label[row],
            name[row],
        )

    return at(first), at(last)


def candidates(heads: Ends, tails: Ends, ending: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the pairs of an index in `ending` and that of a track which could continue it."""
    order = np.argsort(heads.time, kind="stable")
    earliest, latest = np.searchsorted(heads.time[order], tails.time[ending] + [[0], [_HORIZON]], "right")
    index, offset = spread(np.minimum(latest - earliest, _MOST_STARTS))
    before, after = ending[index], order[earliest[index] + offset]
    is_possible = (tails.shot[before] == heads.shot[after]) & (tails.label[before] == heads.label[after])
    # An undecided face may be anyone, so it does not join a named one.
    is_possible &= tails.name[before] == heads.name[after]
    return before[is_possible], after[is_possible]


def pair_features(
    heads: Ends, tails: Ends, before: np.ndarray, after: np.ndarray, signatures: Mapping[int, np.ndarray]
) -> np.ndarray:
    """Return `FEATURES` for each pair. The similarity is NaN unless both tracks have a signature."""
    gap = heads.time[after] - tails.time[before]
    size = (heads.size[after] * tails.size[before]).prod(axis=1) ** 0.25
    step = heads.centre[after] - tails.centre[before]
    leaving, arriving = tails.velocity[before], heads.velocity[after]
    miss = step - gap[:, None] * (leaving + arriving) / 2
    lengths = np.linalg.norm([step, miss, arriving - leaving], axis=2) / size
    growth = np.abs(np.log(heads.size[after, 1] / tails.size[before, 1]))
    similarity = np.full(len(gap), np.nan)
    if signatures:
        for at, pair in enumerate(zip(tails.id[before].tolist(), heads.id[after].tolist(), strict=True)):
            if pair[0] in signatures and pair[1] in signatures:
                similarity[at] = signatures[pair[0]] @ signatures[pair[1]]
    logs = np.log(np.vstack([gap, lengths]) + _RESOLUTION)
    return np.column_stack([*logs, growth, similarity])


def gap_odds(seen: Table, rows: np.ndarray, settings: "Refinement") -> np.ndarray:
    """Return the log odds, by motion, that each of `rows` and the next show one target.

    All of `seen` are visible, and in order of id and frame.
    """
    is_start = changes(seen.id)
    is_start[rows + 1] = True
    piece = np.cumsum(is_start) - 1
    features = pair_features(*_ends(replace(seen, id=piece)), piece[rows], piece[rows] + 1, {})
    return _odds(features[:, :-1], settings.motion_weights)


def _odds(features: np.ndarray, weights: Sequence[float]) -> np.ndarray:
    return features @ weights[:-1] + weights[-1]


def successors(tracks: Table, settings: "Refinement") -> dict[int, int]:
    """Return the id that continues each id that has one, in order of time."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import min_weight_full_bipartite_matching

    heads, tails = find_ends(tracks)
    everyone = np.arange(n_tracks := len(heads.id))
    # Each track may also end for good, at no gain. All gains are raised by 1, since 0 means no edge.
    edges = [(np.ones(n_tracks), everyone, n_tracks + everyone)]
    for ending in np.split(everyone, everyone[_ENDS_AT_ONCE::_ENDS_AT_ONCE]):
        before, after = candidates(heads, tails, ending)
        features = pair_features(heads, tails, before, after, tracks.signatures)
        odds = _odds(features, settings.appearance_weights)
        gain = np.where(np.isnan(odds), _odds(features[:, :-1], settings.motion_weights), odds)
        is_declined = heads.time[after] - tails.time[before] <= tails.longest_gap.max()
        gain -= settings.join_odds + settings.declined_odds * is_declined
        edges.append((1 + gain[gain > 0], before[gain > 0], after[gain > 0]))
    gains, before, after = map(np.concatenate, zip(*edges, strict=True))
    graph = coo_array((gains, (before.astype(np.int32), after.astype(np.int32))))
    before, after = min_weight_full_bipartite_matching(graph.tocsr(), maximize=True)
    before, after = before[after < n_tracks], after[after < n_tracks]
    order = np.argsort(tails.time[before])
    return dict(zip(tails.id[before[order]].tolist(), heads.id[after[order]].tolist(), strict=True))
