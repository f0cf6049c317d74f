"""The background model's loops over pixels. Images are planes ``(3, h, w)``, so that the loops vectorise."""

import numpy as np

from .._kernel import kernel

# Grey levels, as the root mean square over the channels.
_MIN_CONTRAST = 16.0
_NOISE_MULTIPLE = 4.0
# A shadow keeps at least this share of the light, and changes the hue by less than this share.
_SHADOW_DEPTH = 0.7
_SHADOW_TINT = 0.04
# The whole picture is judged by one pixel in this many, across and down.
_STRIDE = 6

_f32 = np.float32


@kernel
def compare_light(image: np.ndarray, mean: np.ndarray) -> tuple[float, float]:
    """Return how many times brighter, and how many times more colourful, `image` is than `mean`."""
    seen, stored = image[:, ::_STRIDE, ::_STRIDE].astype(_f32), mean[:, ::_STRIDE, ::_STRIDE]
    exposure = np.median((seen[1, ::2, ::2] + 1) / (stored[1, ::2, ::2] + 1))
    seen_colour = np.mean(np.abs(seen[0] - seen[1]) + np.abs(seen[2] - seen[1]))
    stored_colour = np.mean(np.abs(stored[0] - stored[1]) + np.abs(stored[2] - stored[1]))
    return exposure, (seen_colour + 2) / (exposure * stored_colour + 2)


@kernel
def subtract(image: np.ndarray, mean: np.ndarray, noise: np.ndarray, exposure: float) -> np.ndarray:
    """Return 1 where a pixel is neither background nor its shadow; `noise` is a variance."""
    mask, gain = np.empty((len(noise), noise.shape[1]), np.uint8), _f32(exposure)
    for y in range(mask.shape[0]):
        for x in range(mask.shape[1]):
            seen = stored = shared = _f32(0)
            for channel in range(3):
                pixel, expected = _f32(image[channel, y, x]), min(gain * mean[channel, y, x], _f32(255))
                seen, stored, shared = (
                    seen + pixel * pixel,
                    stored + expected * expected,
                    shared + pixel * expected,
                )
            least = max(_f32(3 * _MIN_CONTRAST**2), _f32(3 * _NOISE_MULTIPLE**2) * noise[y, x])
            dimmed = (_f32(_SHADOW_DEPTH) * stored < shared) & (shared < stored)
            same_hue = shared * shared > _f32(1 - _SHADOW_TINT**2) * seen * stored
            mask[y, x] = (seen - shared - shared + stored > least) & ~(dimmed & same_hue)
    return mask


@kernel
def share_of_edges(mean: np.ndarray, mask: np.ndarray) -> float:
    """Return the share of the background's edges that `mask` covers: most of them, if the camera moved."""
    # A few edges say little.
    covered, total = 0, 20
    for y in range(1, mask.shape[0] - 1, _STRIDE // 2):
        for x in range(1, mask.shape[1] - 1, _STRIDE // 2):
            across, down = mean[1, y, x + 1] - mean[1, y, x - 1], mean[1, y + 1, x] - mean[1, y - 1, x]
            is_edge = abs(across) + abs(down) > 2 * _MIN_CONTRAST
            covered, total = covered + is_edge * mask[y, x], total + is_edge
    return covered / total


@kernel
def learn(
    image: np.ndarray, mask: np.ndarray, mean: np.ndarray, noise: np.ndarray, exposure: float, rate: float
) -> None:
    """Blend the pixels outside `mask` into `mean` and `noise`. Those inside only follow the exposure."""
    gain, share = _f32(exposure), _f32(rate)
    for y in range(mask.shape[0]):
        for x in range(mask.shape[1]):
            change = _f32(0)
            for channel in range(3):
                miss = _f32(image[channel, y, x]) - gain * mean[channel, y, x]
                change += miss * miss
            variance = min(change / _f32(3), _f32(_MIN_CONTRAST**2))
            noise[y, x] += _f32(0) if mask[y, x] else share * (variance - noise[y, x])
        for channel in range(3):
            for x in range(mask.shape[1]):
                stored, pixel = mean[channel, y, x], _f32(image[channel, y, x])
                mean[channel, y, x] = stored + share * ((gain * stored if mask[y, x] else pixel) - stored)


@kernel
def time_stillness(
    image: np.ndarray, previous: np.ndarray, mask: np.ndarray, still: np.ndarray, step: float
) -> None:
    """Count in `still` the seconds for which each pixel of `mask` has not changed."""
    for y in range(mask.shape[0]):
        for x in range(mask.shape[1]):
            change = _f32(0)
            for channel in range(3):
                difference = _f32(image[channel, y, x]) - _f32(previous[channel, y, x])
                change += difference * difference
            is_still = (mask[y, x] > 0) & (change < _f32(3 * _MIN_CONTRAST**2))
            still[y, x] = (still[y, x] + _f32(step)) * _f32(is_still)


@kernel
def find_blobs(mask: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return an image of labels, and x, y, w, h, area and the sum of the columns of each label from 1.

    Pixels that touch at a corner are joined. It works on runs of pixels, of which a foreground has few.
    """
    runs = _runs(mask)
    first, above = np.arange(len(runs)), 0
    for i in range(len(runs)):
        y, start, stop = runs[i, 0], runs[i, 1], runs[i, 2]
        while runs[above, 0] < y - 1 or (runs[above, 0] < y and runs[above, 2] < start):
            above += 1
        j = above
        while runs[j, 0] < y and runs[j, 1] <= stop:
            one, other = _root(first, i), _root(first, j)
            first[max(one, other)], j = min(one, other), j + 1
    labels, blobs, n_blobs = np.zeros(mask.shape, np.int32), np.zeros((len(runs), 6), np.int64), 0
    for i in range(len(runs)):
        y, start, stop = runs[i, 0], runs[i, 1], runs[i, 2]
        if first[i] == i:
            blobs[n_blobs, 0], blobs[n_blobs, 1] = start, y
            label = n_blobs = n_blobs + 1
        else:
            label = labels[runs[first[i], 0], runs[first[i], 1]]
        labels[y, start:stop], blob = label, blobs[label - 1]
        blob[0], blob[2], blob[3] = min(blob[0], start), max(blob[2], stop), y + 1 - blob[1]
        blob[4], blob[5] = blob[4] + stop - start, blob[5] + (stop - start) * (start + stop - 1) // 2
    for i in range(n_blobs):
        blobs[i, 2] -= blobs[i, 0]
    return labels, blobs[:n_blobs]


@kernel
def _runs(mask: np.ndarray) -> np.ndarray:
    """Return the row, start and stop of each run of a mask of 0 and 1, in reading order."""
    rows, columns = mask.shape
    runs, n_ends = np.empty((rows * (columns // 2 + 1), 3), np.int32), 0
    changes = np.zeros(columns // 8 * 8 + 8, np.uint8)
    words = changes.view(np.uint64)
    for y in range(rows):
        changes[0], changes[columns] = mask[y, 0], mask[y, -1]
        for x in range(columns - 1):
            changes[x + 1] = mask[y, x] ^ mask[y, x + 1]
        for word in range(len(words)):
            for x in range(8 * word, 8 * word + 8 * (words[word] > 0)):
                if changes[x]:
                    runs[n_ends // 2, 0], runs[n_ends // 2, 1 + n_ends % 2] = y, x
                    n_ends += 1
    return runs[: n_ends // 2]


@kernel
def _root(first: np.ndarray, run: int) -> int:
    """Return the first run of a blob, given for each run one that is no later."""
    while first[run] != run:
        first[run] = first[first[run]]
        run = first[run]
    return run


@kernel
def measure_outlines(
    labels: np.ndarray, blobs: np.ndarray, mask: np.ndarray, image: np.ndarray, mean: np.ndarray
) -> np.ndarray:
    """Return four means along each blob's outline, in which steps are relative to the brightness.

    They are the share that borders on no foreground and, along that, the step in the frame, the step in
    the background, and the step in their ratio, which a change of light hardly has.
    """
    (rows, columns), sums = labels.shape, np.zeros((len(blobs), 4))
    for i, (left, top, w, h) in enumerate(blobs[:, :4]):
        length = clear = 0
        for y in range(max(top, 2), min(top + h, rows - 2)):
            for x in range(max(left, 2), min(left + w, columns - 2)):
                if labels[y, x] != i + 1:
                    continue
                for dx, dy in ((1, 0), (-1, 0), (0, 1), (0, -1)):
                    if labels[y + dy, x + dx] == i + 1:
                        continue
                    length += 1
                    if mask[y + 2 * dy, x + 2 * dx]:
                        continue
                    clear += 1
                    u, v = (x - dx, y - dy) if labels[y - dy, x - dx] == i + 1 else (x, y)
                    for channel in range(3):
                        seen = _step(image[channel, v, u], image[channel, y + 2 * dy, x + 2 * dx])
                        stored = _step(mean[channel, v, u], mean[channel, y + 2 * dy, x + 2 * dx])
                        sums[i, 1] += abs(seen)
                        sums[i, 2] += abs(stored)
                        sums[i, 3] += abs(seen - stored)
        sums[i, 1:] /= 3 * max(clear, 1)
        sums[i, 0] = clear / max(length, 1)
    return sums


@kernel
def _step(inside: float, outside: float) -> float:
    return 2 * (1.0 * inside - outside) / (_MIN_CONTRAST + inside + outside)


@kernel
def absorb(
    labels: np.ndarray,
    blobs: np.ndarray,
    chosen: np.ndarray,
    image: np.ndarray,
    mean: np.ndarray,
    mask: np.ndarray,
) -> None:
    """Make the `chosen` blobs background."""
    for i in np.flatnonzero(chosen):
        left, top, w, h = blobs[i, :4]
        for y in range(top, top + h):
            for x in range(left, left + w):
                if labels[y, x] == i + 1:
                    mask[y, x] = 0
                    for channel in range(3):
                        mean[channel, y, x] = image[channel, y, x]
