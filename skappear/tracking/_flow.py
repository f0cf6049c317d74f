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
# A patch that travels less than this in about a second is still.
_DEAD_BAND = 0.15

View = tuple[np.ndarray, ...]


def pyramid(grey: np.ndarray) -> View:
    """Return a grey image at `FLOW_SIZE` and halved twice, as floats."""
    fine = cv2.resize(grey, FLOW_SIZE, interpolation=cv2.INTER_AREA).astype(np.float32)
    middle = cv2.resize(fine, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    return fine, middle, cv2.resize(middle, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)


def follow(
    before: View, after: View, enough: float = 0.4, guess: tuple[float, float] | None = None
) -> tuple[np.ndarray, float]:
    """Follow the patches of `GRID`, and say from 0 to 1 how alike the views are once they are aligned.

    A patch's row holds its flow (2), how well it matched, how much texture it has, and its structure
    tensor (3). A good `guess` of the shift spares the pyramid's upper levels. If the likeness is not
    `enough`, shifts beyond their reach are tried.
    """
    if guess is not None and (found := _match_patches(before, after, *guess, 1))[1] > 0.8:
        return found
    if (found := _match_patches(before, after, 0.0, 0.0, 3))[1] >= enough:
        return found
    jumps = ((-16.0, 0.0), (16.0, 0.0), (-30.0, 0.0), (30.0, 0.0), (0.0, -14.0), (0.0, 14.0))
    return max(found, *(_match_patches(before, after, *jump, 3) for jump in jumps), key=lambda each: each[1])


@kernel
def _align(
    before: np.ndarray, after: np.ndarray, x: float, y: float, row: np.ndarray, work: np.ndarray
) -> None:
    """Refine the flow in ``row[:2]`` of the patch around `x`, `y`, and fill in the rest of the row.

    It leaves the patch, less its mean, in ``work[0]``, and what it matched in ``work[3]``.
    """
    (height, width), n, zero = before.shape, np.float32(_SIDE * _SIDE), np.float32(0)
    left = min(max(int(x) - _SIDE // 2, 1), width - _SIDE - 1)
    top = min(max(int(y) - _SIDE // 2, 1), height - _SIDE - 1)
    # Unsigned indices spare numba its test for negative ones, so that the loops vectorise.
    one, side, stride = np.uint64(1), np.uint64(_SIDE), np.uint64(width)
    old, new, area = before.ravel(), after.ravel(), _SIDE * _SIDE
    for i in range(side):
        for j in range(side):
            at, to = np.uint64(top * width + left) + i * stride + j, i * side + j
            work[0, to], work[1, to] = old[at], old[at + one] - old[at - one]
            work[2, to] = old[at + stride] - old[at - stride]
    st = sx = sy = tt = tx = ty = xx = xy = yy = zero
    for k in range(area):
        st, sx, sy = st + work[0, k], sx + work[1, k], sy + work[2, k]
    for k in range(area):
        t, gx, gy = work[0, k] - st / n, work[1, k] - sx / n, work[2, k] - sy / n
        work[0, k], work[1, k], work[2, k] = t, gx, gy
        tt, tx, ty = tt + t * t, tx + t * gx, ty + t * gy
        xx, xy, yy = xx + gx * gx, xy + gx * gy, yy + gy * gy
    damping = n * _NOISE + 0.01 * (xx + yy)
    scale = 2 / ((xx + damping) * (yy + damping) - xy * xy)
    for _ in range(5):
        u = min(max(left + row[0], 0.0), width - _SIDE - 1e-3)
        v = min(max(top + row[1], 0.0), height - _SIDE - 1e-3)
        a, b = np.float32(u - int(u)), np.float32(v - int(v))
        for i in range(side):
            for j in range(side):
                at = np.uint64(int(v) * width + int(u)) + i * stride + j
                upper = new[at] + a * (new[at + one] - new[at])
                lower = new[at + stride] + a * (new[at + stride + one] - new[at + stride])
                work[3, i * side + j] = upper + b * (lower - upper)
        sp = pp = pt = px = py = zero
        for k in range(area):
            p = work[3, k] - st / n
            sp, pp, pt = sp + p, pp + p * p, pt + p * work[0, k]
            px, py = px + p * work[1, k], py + p * work[2, k]
        pp = max(pp - sp * sp / n, zero)
        gain = np.sqrt((tt + 1e-3) / (pp + 1e-3))
        ex, ey = tx - gain * px, ty - gain * py
        du, dv = scale * ((yy + damping) * ex - xy * ey), scale * ((xx + damping) * ey - xy * ex)
        row[0], row[1] = row[0] + min(max(du, -2.0), 2.0), row[1] + min(max(dv, -2.0), 2.0)
        if du * du + dv * dv < 1e-3:
            break
    inside = abs(u - left - row[0]) < 1 and abs(v - top - row[1]) < 1
    total = xx + yy + 4 * damping
    row[2] = inside * min(max(pt / np.sqrt(tt * pp + 1), 0.0), 1.0) ** 4
    row[3] = min(tt, pp) / (min(tt, pp) + 10 * n * _NOISE)
    row[4], row[5], row[6] = xx / total, xy / total, yy / total


@kernel
def _match_patches(
    before: View, after: View, dx: float, dy: float, n_levels: int
) -> tuple[np.ndarray, float]:
    rows, work = np.zeros((len(GRID), 7)), np.empty((4, _SIDE * _SIDE), np.float32)
    # With no texture to say otherwise, two views are alike.
    matched = texture = 0.3
    for i, row in enumerate(rows):
        row[0], row[1] = dx / 2**n_levels, dy / 2**n_levels
        for level in range(n_levels - 1, -1, -1):
            row[0], row[1] = 2 * row[0], 2 * row[1]
            _align(before[level], after[level], GRID[i, 0] / 2**level, GRID[i, 1] / 2**level, row, work)
        matched, texture = matched + row[2] * row[3], texture + row[3]
    return rows, matched / texture


@kernel
def blending(start: View, middle: View, end: View, shifts: tuple[complex, complex]) -> float:
    """Return how far `middle` is a blend of two unlike views, which lie about `shifts` from it.

    Each patch is aligned with either view, since both pictures may move. In a dissolve it then changes the
    same way in both halves. Whatever passes in front, or is lost, changes it in one half, or back again.
    """
    row, work, area = np.zeros(7), np.empty((2, 4, _SIDE**2), np.float32), _SIDE**2
    blend = alike = texture = score = 0.0
    for i in range(len(GRID)):
        (x, y), is_found = GRID[7 * i % len(GRID)], True
        for k, other in enumerate((start, end)):
            row[0], row[1] = shifts[k].real / 4, shifts[k].imag / 4
            for level in (1, 0):
                row[0], row[1] = 2 * row[0], 2 * row[1]
                _align(middle[level], other[level], x / 2**level, y / 2**level, row, work[k])
            is_found &= row[2] > 0
        light = middle[0][int(y) - _SIDE // 2 :, int(x) - _SIDE // 2 :][:_SIDE, :_SIDE].mean()
        old, new = work[0, 3].mean(), work[1, 3].mean()
        ss = mm = ee = se = steady = np.float32(0)
        for j in range(area):
            s, m, e = work[0, 3, j] - old, work[0, 0, j], work[1, 3, j] - new
            ss, mm, ee, se = ss + s * s, mm + m * m, ee + e * e, se + s * e
            steady += (m - s) * (e - m)
        change, energy = float(ss + ee - 2 * se - 2 * steady), float(ss + mm + ee)
        # A blend's brightness lies between its parts'.
        steady += 3 * area * min((light - old) * (new - light), 0)
        weight = (energy + 1) / (energy + 10 * area * _NOISE)
        blend += weight * is_found * max(float(steady), 0.0) / (change + 0.1 * energy + 1)
        alike, texture = alike + weight * max(se / np.sqrt(ss * ee + 1), 0.0) ** 4, texture + weight
        score = blend / texture * (1 - alike / texture) ** 3
        # The patches come scattered, so the first few rule out most frames.
        if i >= 5 and score < 0.002:
            break
    return score


@kernel
def discount(rows: np.ndarray, windows: np.ndarray) -> None:
    """Let the patches inside `windows` count only where there is hardly anything else."""
    for i in range(len(rows)):
        for x, y, w, h in windows:
            if abs(GRID[i, 0] - x) < (w + _SIDE / 2) / 2 and abs(GRID[i, 1] - y) < (h + _SIDE / 2) / 2:
                rows[i, 2] *= 0.03
                break


@kernel
def add_travel(travel: np.ndarray, rows: np.ndarray, memory: float) -> tuple[np.ndarray, float, float]:
    """Return each patch's recent travel with this flow, and the weights of the still and of the moving."""
    travel, still, moving = memory * travel, 0.0, 0.0
    for i, (dx, dy, match, _, xx, xy, yy) in enumerate(rows):
        travel[i, 0], travel[i, 1] = travel[i, 0] + match * dx, travel[i, 1] + match * dy
        excess = np.hypot(travel[i, 0], travel[i, 1]) / _DEAD_BAND
        # An edge cannot tell whether it slides along itself.
        weight = 4 * match * (xx * yy - xy * xy)
        still, moving = still + weight * (excess < 1), moving + weight * (excess >= 1)
        # Capped, so that a patch counts as still again soon after someone has passed.
        travel[i] /= max(excess / 1.25, 1.0)
    return travel, still, moving


@kernel
def fit_motion(rows: np.ndarray, aspect: float) -> tuple[np.ndarray, float]:
    """Return the similarity that most patches follow, and the weight of those that do.

    It is the shift of the centre, then zoom and roll, in flow pixels that are `aspect` times as high as wide.
    """
    weights = rows[:, 2]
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
