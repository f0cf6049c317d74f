"""Sparse optical flow that ignores the light, and the camera motion that explains it.

OpenCV's Lucas-Kanade assumes constant brightness, so a lamp moves its points, and it does not say how well a
patch matched.
"""

import cv2
import numpy as np

from .._kernel import kernel

FLOW_SIZE = (96, 72)
_SIDE = 8
# The patches' centres.
GRID = np.mgrid[8:89:11.4, 8:65:11.2].reshape(2, -1).T.round()
# A patch's variance that noise alone could give, in grey levels squared.
_NOISE = 1.0

View = tuple[np.ndarray, ...]


def pyramid(grey: np.ndarray) -> View:
    """Return a grey image at `FLOW_SIZE` and halved twice, as floats."""
    fine = cv2.resize(grey, FLOW_SIZE, interpolation=cv2.INTER_AREA).astype(np.float32)
    middle = cv2.resize(fine, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    return fine, middle, cv2.resize(middle, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)


def follow(before: View, after: View, enough: float = 0.5) -> tuple[np.ndarray, float]:
    """Follow the patches of `GRID`, and say from 0 to 1 how alike the views are once they are aligned.

    A patch's row holds its flow (2), how well it matched, how much texture it has, and its structure
    tensor (3). If the likeness is not `enough`, a shift beyond the pyramid's reach is looked for.
    """
    found = _match_patches(before, after, 0.0, 0.0)
    if found[1] >= enough:
        return found
    taper = cv2.createHanningWindow(before[1].shape[::-1], cv2.CV_32F)
    (dx, dy), _ = cv2.phaseCorrelate(*((view[1] - view[1].mean()) * taper for view in (before, after)))
    return max(found, _match_patches(before, after, 2 * dx, 2 * dy), key=lambda result: result[1])


@kernel
def _align(before: np.ndarray, after: np.ndarray, x: float, y: float, row: np.ndarray) -> None:
    """Refine the flow in ``row[:2]`` of the patch around `x`, `y`, and fill in the rest of the row."""
    height, width = before.shape
    n = _SIDE * _SIDE
    left = min(max(int(x) - _SIDE // 2, 1), width - _SIDE - 1)
    top = min(max(int(y) - _SIDE // 2, 1), height - _SIDE - 1)
    basis, patch = np.empty((3, n), np.float32), np.empty(n, np.float32)
    for i in range(_SIDE):
        above, line, below = (
            before[top + i - 1, left:],
            before[top + i, left - 1 :],
            before[top + i + 1, left:],
        )
        for j in range(_SIDE):
            k = i * _SIDE + j
            basis[0, k], basis[1, k], basis[2, k] = line[j + 1], line[j + 2] - line[j], below[j] - above[j]
    for plane in basis:
        plane -= plane.sum() / np.float32(n)
    tt = tx = ty = xx = xy = yy = np.float32(0)
    for k in range(n):
        t, gx, gy = basis[0, k], basis[1, k], basis[2, k]
        tt, tx, ty, xx, xy, yy = (
            tt + t * t,
            tx + t * gx,
            ty + t * gy,
            xx + gx * gx,
            xy + gx * gy,
            yy + gy * gy,
        )
    damping = n * _NOISE + 0.01 * (xx + yy)
    for _ in range(5):
        u = min(max(left + row[0], 0.0), width - _SIDE - 1e-3)
        v = min(max(top + row[1], 0.0), height - _SIDE - 1e-3)
        a, b = np.float32(u % 1), np.float32(v % 1)
        for i in range(_SIDE):
            upper, lower = after[int(v) + i, int(u) :], after[int(v) + i + 1, int(u) :]
            for j in range(_SIDE):
                p, q = upper[j] + a * (upper[j + 1] - upper[j]), lower[j] + a * (lower[j + 1] - lower[j])
                patch[i * _SIDE + j] = p + b * (q - p)
        mean, pp = patch.sum() / np.float32(n), np.float32(0)
        pt = px = py = np.float32(0)
        for k in range(n):
            p = patch[k] - mean
            pp, pt, px, py = pp + p * p, pt + p * basis[0, k], px + p * basis[1, k], py + p * basis[2, k]
        gain = np.sqrt((tt + 1e-3) / (pp + 1e-3))
        ex, ey = tx - gain * px, ty - gain * py
        scale = 2 / ((xx + damping) * (yy + damping) - xy * xy)
        du, dv = scale * ((yy + damping) * ex - xy * ey), scale * ((xx + damping) * ey - xy * ex)
        row[0] += min(max(du, -2.0), 2.0)
        row[1] += min(max(dv, -2.0), 2.0)
        if du * du + dv * dv < 1e-3:
            break
    inside = abs(u - left - row[0]) < 1 and abs(v - top - row[1]) < 1
    total = xx + yy + 4 * damping
    row[2] = inside * max(pt / np.sqrt(tt * pp + 1e-3), 0.0) ** 4
    row[3] = min(tt, pp) / (min(tt, pp) + 10 * n * _NOISE)
    row[4], row[5], row[6] = xx / total, xy / total, yy / total


@kernel
def _match_patches(before: View, after: View, dx: float, dy: float) -> tuple[np.ndarray, float]:
    rows = np.zeros((len(GRID), 7))
    # With no texture to say otherwise, two views are alike.
    matched = texture = 0.3
    for i, row in enumerate(rows):
        row[0], row[1] = dx / 8, dy / 8
        for level in (2, 1, 0):
            row[0], row[1] = 2 * row[0], 2 * row[1]
            _align(before[level], after[level], GRID[i, 0] / 2**level, GRID[i, 1] / 2**level, row)
        matched, texture = matched + row[2] * row[3], texture + row[3]
    return rows, matched / texture


@kernel
def fit_motion(rows: np.ndarray, weights: np.ndarray, aspect: float) -> tuple[np.ndarray, float]:
    """Return the similarity that most patches follow, and the weight of those that do.

    It is the shift of the centre, then zoom and roll, in flow pixels that are `aspect` times as high as wide.
    """
    good = weights > 0.5 * weights.max()
    motion, support = np.zeros(4), 0.0
    if not good.any():
        return motion, support
    motion[0], motion[1] = np.median(rows[good, 0]), np.median(rows[good, 1])
    reach = 0.05 + 0.05 * np.hypot(motion[0], motion[1])
    for tolerance in (8 * reach, 4 * reach, 2 * reach, 2 * reach, reach, reach):
        normal, pull, support = np.diag(np.array([1e-3, 1e-3, 20.0, 20.0])), np.zeros(4), 0.0
        for i in range(len(rows)):
            x, y = GRID[i, 0] - FLOW_SIZE[0] / 2, GRID[i, 1] - FLOW_SIZE[1] / 2
            across, down = (1.0, 0.0, x, -y * aspect), (0.0, 1.0, y, x / aspect)
            ex = rows[i, 0] - motion[0] - across[2] * motion[2] - across[3] * motion[3]
            ey = rows[i, 1] - motion[1] - down[2] * motion[2] - down[3] * motion[3]
            xx, xy, yy = rows[i, 4], rows[i, 5], rows[i, 6]
            miss = (xx * ex * ex + 2 * xy * ex * ey + yy * ey * ey) / (xx + yy + 1e-9)
            weight = weights[i] / (1 + miss / tolerance**2) ** 2
            support += weight * (xx + yy)
            for j in range(4):
                p, q = weight * (xx * across[j] + xy * down[j]), weight * (xy * across[j] + yy * down[j])
                pull[j] += p * rows[i, 0] + q * rows[i, 1]
                for k in range(4):
                    normal[j, k] += p * across[k] + q * down[k]
        motion = np.linalg.solve(normal, pull)
    return motion, support
