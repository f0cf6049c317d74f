"""Which detection is whose: log odds from place, size and colour, settled by linear assignment."""

import numpy as np

# Standard errors of a detection: its centre in target sizes, its height in logs.
CENTRE_ERROR = 0.12
HEIGHT_ERROR = 0.13
HEIGHT_DRIFT = 0.08
# Degrees of freedom of the errors' Student distributions: people turn back, and detectors slip.
TAILS = 4.0
# However long someone is hidden, they are sought about this many sizes around.
MAX_SPREAD = 2.5
# Signatures this alike are as likely one person's as two people's; the log odds' slope from there.
EVEN_LIKENESS = 0.65
LIKENESS_SLOPE = 15.0
PRIOR_ODDS = 1.0


def log_odds(
    expected: np.ndarray,
    spreads: np.ndarray,
    hidden_for: np.ndarray,
    windows: np.ndarray,
    likeness: np.ndarray,
) -> np.ndarray:
    """Return the log odds ``(n, m)`` that each detected window shows each target and not someone new.

    Targets have `expected` windows ``(n, 5)`` with `spreads` in pixels; `likeness` ``(n, m)`` holds the
    dot products of their signatures with the detections'.
    """
    area = expected[:, 2:3] * expected[:, 3:4]
    variance = np.minimum(spreads[:, None] ** 2 / area, MAX_SPREAD**2) + CENTRE_ERROR**2
    across, down = windows[:, 0] - expected[:, :1], windows[:, 1] - expected[:, 1:2]
    place = -np.log(variance) - (TAILS + 2) / 2 * np.log1p((across**2 + down**2) / (area * variance * TAILS))
    height_variance = HEIGHT_ERROR**2 + HEIGHT_DRIFT**2 * hidden_for[:, None]
    growth = np.log(windows[:, 3] / expected[:, 3:4])
    size = -(TAILS + 1) / 2 * np.log1p(growth**2 / (height_variance * TAILS))
    return PRIOR_ODDS + place + size + LIKENESS_SLOPE * (likeness - EVEN_LIKENESS)


def assign(odds: np.ndarray) -> dict[int, int]:
    """Return the column for each row that has one, maximising the sum of positive `odds`."""
    from scipy.optimize import linear_sum_assignment

    rows, columns = linear_sum_assignment(np.maximum(odds, 0.0), maximize=True)
    return {
        row: column
        for row, column in zip(rows.tolist(), columns.tolist(), strict=True)
        if odds[row, column] > 0
    }
