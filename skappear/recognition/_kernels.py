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
    n_people, n_poses, n_components, _ = spans.shape
    probe, scale = _unit_probe(offset, weights)
    scores, best = np.empty((n_people, n_poses)), np.full(n_people, -2.0)
    for p in range(n_people):
        for i in range(n_poses):
            scores[p, i] = scale * units[p, i, 0] * _dot(templates[p, i], probe)
            best[p] = max(best[p], scores[p, i])
    n_tried, total = min(n_people, _SHORTLIST), 0.0
    for _ in range(n_tried):
        p = int(best.argmax())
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
) -> tuple[np.ndarray, np.ndarray]:
    """Advance each person's pose probabilities `poses` ``(p, m)`` in place (LK equation 3).

    Return the expected `scores`, and the log of the normaliser over what it would be if any pose could
    follow any other: how well the order of poses suits each person. A pose that nothing leads to in
    `transitions` ``(p, m, m)`` is one that the person does not have.
    """
    n_people, n_poses = scores.shape
    expected, order, ahead = np.zeros(n_people), np.empty(n_people), np.empty(n_poses)
    for p in range(n_people):
        top, n_open = -np.inf, 0
        for i in range(n_poses):
            ahead[i] = 0
            for j in range(n_poses):
                ahead[i] += poses[p, j] * transitions[p, j, i]
            if ahead[i] > 0:
                top, n_open = max(top, scores[p, i]), n_open + 1
        total = unordered = 0.0
        for i in range(n_poses):
            if ahead[i] > 0:
                likelihood = math.exp(sharpness * (scores[p, i] - top))
                ahead[i] *= likelihood
                total += ahead[i]
                unordered += likelihood / n_open
        order[p] = math.log(total / unordered)
        for i in range(n_poses):
            poses[p, i] = ahead[i] / total
            expected[p] += poses[p, i] * scores[p, i]
    return expected, order


@kernel
def filter_identity(
    belief: np.ndarray, evidence: np.ndarray, start: np.ndarray, novelty: float, memory: float, switch: float
) -> None:
    """Advance the probabilities `belief` in place by `novelty` times a frame's log-likelihoods, `evidence`.

    Old evidence is first raised to the power `memory`, and the share `switch` goes back to `start`.
    """
    total, top = 0.0, evidence.max()
    for k in range(len(belief)):
        belief[k] = start[k] * (belief[k] / start[k]) ** memory
        total += belief[k]
    kept, total = (1 - switch) / total, 0.0
    for k in range(len(belief)):
        belief[k] = (kept * belief[k] + switch * start[k]) * math.exp(novelty * (evidence[k] - top))
        total += belief[k]
    for k in range(len(belief)):
        belief[k] /= total


@kernel
def trail_the_best(values: np.ndarray, most: float) -> None:
    """Subtract the largest of `values` from each in place, leaving none below ``−most``."""
    top = values.max()
    for k in range(len(values)):
        values[k] = max(values[k] - top, -most)


@kernel
def _unit_probe(offset: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, float]:
    """Return `offset`, weighted by cell, as 16-bit integers, and the factor that gives those length one."""
    weighted, size = np.empty_like(offset), len(offset) // len(weights)
    squares = np.float32(0)
    for cell in range(len(weights)):
        source, target = offset[cell * size :], weighted[cell * size :]
        for j in range(size):
            target[j] = source[j] * weights[cell]
            squares += target[j] * target[j]
    # By Cauchy-Schwarz, no product with a row of bytes can then leave 32 bits.
    length = min(2.0**15 - 2, 2.0**30 / (BYTE_RANGE * math.sqrt(len(offset))))
    gain = np.float32(length / math.sqrt(squares) if squares > 0 else 0.0)
    probe = np.empty(len(offset), np.int16)
    for j in range(len(offset)):
        probe[j] = np.int32(np.rint(gain * weighted[j]))
    return probe, 1 / length


@kernel
def _dot(codes: np.ndarray, probe: np.ndarray) -> float:
    total = np.int32(0)
    for j in range(len(probe)):
        total = np.int32(total + np.int32(codes[j]) * np.int32(probe[j]))
    return float(total)
