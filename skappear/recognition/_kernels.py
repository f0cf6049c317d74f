"""Compiled loops that compare one row with every person and pose, and filter the results over time."""

import math

import numpy as np

from .._kernel import kernel

# Templates and spans are kept in single bytes: a frame's cost is that of reading them from memory.
BYTE_RANGE = 127

# The people whose subspaces are tried, of those whose templates fit best.
_SHORTLIST = 16


@kernel
def contrasts(
    offset: np.ndarray, weights: np.ndarray, templates: np.ndarray, spans: np.ndarray, units: np.ndarray
) -> np.ndarray:
    """Return how closely a whitened `offset` from the average face follows each person and pose, ``(p, m)``.

    That is its cosine with the pose's template plus its cosine with the pose's subspace. `templates` is
    ``(p, m, d)`` and `spans` ``(p, m, k, d)``; `units` ``(p, m, 1 + k)`` turns their bytes into lengths.
    """
    n_people, n_poses, n_components, d = spans.shape
    probe, length = np.empty(d, np.float32), 0.0
    size = d // len(weights)
    for cell in range(len(weights)):
        for j in range(cell * size, (cell + 1) * size):
            probe[j] = offset[j] * weights[cell]
            length += float(probe[j]) ** 2
    scale = 1 / math.sqrt(length) if length > 0 else 0.0

    scores, best = np.empty((n_people, n_poses)), np.full(n_people, -2.0)
    for p in range(n_people):
        for i in range(n_poses):
            scores[p, i] = scale * units[p, i, 0] * _dot(templates[p, i], probe)
            best[p] = max(best[p], scores[p, i])
    n_tried, total = min(n_people, _SHORTLIST), 0.0
    for _ in range(n_tried):
        p = best.argmax()
        best[p] = -np.inf
        for i in range(n_poses):
            within = 0.0
            for r in range(n_components):
                if units[p, i, 1 + r] > 0:
                    within += (scale * units[p, i, 1 + r] * _dot(spans[p, i, r], probe)) ** 2
            scores[p, i] += math.sqrt(within)
            total += math.sqrt(within)
    for p in range(n_people):
        for i in range(n_poses if best[p] > -np.inf else 0):
            scores[p, i] += total / (n_tried * n_poses)
    return scores


@kernel
def filter_poses(
    scores: np.ndarray, transitions: np.ndarray, sharpness: float, poses: np.ndarray
) -> np.ndarray:
    """Advance each person's pose probabilities `poses` ``(p, m)`` in place; return the expected `scores`.

    A pose that nothing leads to in `transitions` ``(p, m, m)`` is one that the person does not have.
    """
    n_people, n_poses = scores.shape
    expected, ahead = np.zeros(n_people), np.empty(n_poses)
    for p in range(n_people):
        top = -np.inf
        for i in range(n_poses):
            ahead[i] = 0
            for j in range(n_poses):
                ahead[i] += poses[p, j] * transitions[p, j, i]
            if ahead[i] > 0:
                top = max(top, scores[p, i])
        total = 0.0
        for i in range(n_poses):
            ahead[i] *= math.exp(sharpness * min(scores[p, i] - top, 0.0))
            total += ahead[i]
        for i in range(n_poses):
            poses[p, i] = ahead[i] / total
            expected[p] += poses[p, i] * scores[p, i]
    return expected


@kernel
def filter_identity(
    belief: np.ndarray, evidence: np.ndarray, start: np.ndarray, memory: float, switch: float
) -> None:
    """Advance the probabilities `belief` in place by one frame's log-likelihoods, `evidence`.

    Old evidence is first raised to the power `memory`, and the share `switch` goes back to `start`.
    """
    total, top = 0.0, -np.inf
    for k in range(len(belief)):
        belief[k] = start[k] * (belief[k] / start[k]) ** memory
        total += belief[k]
        top = max(top, evidence[k])
    kept, total = (1 - switch) / total, 0.0
    for k in range(len(belief)):
        belief[k] = (kept * belief[k] + switch * start[k]) * math.exp(evidence[k] - top)
        total += belief[k]
    for k in range(len(belief)):
        belief[k] /= total


@kernel
def _dot(codes: np.ndarray, probe: np.ndarray) -> float:
    total = np.float32(0)
    for j in range(len(probe)):
        total += np.float32(codes[j]) * probe[j]
    return total
