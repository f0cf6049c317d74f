"""Which detection is whose: log odds from place, size and colour, settled by linear assignment."""

import numpy as np

from ._member import Member

# Log odds before any evidence; and what is added for a member that is not yet confirmed, that has been
# hidden for `_HIDDEN_SECONDS` or more, or that was seen to leave.
_PRIOR_ODDS = 1.0
_TENTATIVE_ODDS = -2.0
_HIDDEN_ODDS, _HIDDEN_SECONDS = -2.0, 0.5
DEPARTED_ODDS = -3.0

# Standard errors of a detection: its centre in target sizes, and its height in logs, which drifts by the
# last over one hidden second.
_CENTRE_ERROR = 0.12
_HEIGHT_ERROR = 0.13
_HEIGHT_DRIFT = 0.12
# Degrees of freedom of the errors' Student distributions: people turn back, and detectors slip.
_TAILS = 4.0
# However long someone is hidden, they are sought about this many sizes around.
_MAX_SPREAD = 2.0
# People on the ground stray this much less up and down the picture than across it.
_VERTICAL_SPREAD = 0.5

# Likeness is rescaled so that 0 is a member's usual likeness to other people and 1 is perfect. Its log
# odds are zero at the first value, and steeper from the second, which two people hardly ever reach.
_EVEN_LIKENESS, _LIKENESS_SLOPE = 0.36, 7.0
_STRIKING_LIKENESS, _STRIKING_SLOPE = 0.75, 20.0
_MIN_LIKENESS_RANGE = 0.25


def prior_odds(member: Member) -> float:
    """Return what a member's state adds to the log odds that any one detection shows it."""
    if not member.target.id:
        return _TENTATIVE_ODDS
    return (
        _HIDDEN_ODDS * min(member.prediction.hidden_for / _HIDDEN_SECONDS, 1)
        + DEPARTED_ODDS * member.departed
    )


def log_odds(members: list[Member], windows: np.ndarray, likeness: np.ndarray) -> np.ndarray:
    """Return the log odds ``(n, m)`` that each of `windows` shows each member and not someone new.

    `likeness` ``(n, m)`` holds the dot products of the members' signatures with the windows'.
    """
    x, y, w, h, _ = np.array([member.expected for member in members]).T[..., None]
    spread, hidden_for, usual = np.array(
        [(m.prediction.spread, m.prediction.hidden_for, m.likeness_to_others) for m in members]
    ).T[..., None]

    variance = np.minimum(spread**2 / (w * h), _MAX_SPREAD**2)
    across, down = variance + _CENTRE_ERROR**2, variance * _VERTICAL_SPREAD**2 + _CENTRE_ERROR**2
    distance = ((windows[:, 0] - x) ** 2 / across + (windows[:, 1] - y) ** 2 / down) / (w * h)
    place = -np.log(across * down) / 2 - (_TAILS + 2) / 2 * np.log1p(distance / _TAILS)

    growth = np.log(windows[:, 3] / h) ** 2 / (_HEIGHT_ERROR**2 + _HEIGHT_DRIFT**2 * hidden_for)
    size = -(_TAILS + 1) / 2 * np.log1p(growth / _TAILS)

    relative = 1 - (1 - likeness) / np.maximum(1 - usual, _MIN_LIKENESS_RANGE)
    colour = _LIKENESS_SLOPE * (relative - _EVEN_LIKENESS)
    colour += _STRIKING_SLOPE * np.maximum(relative - _STRIKING_LIKENESS, 0)
    return _PRIOR_ODDS + place + size + colour


def assign(odds: np.ndarray) -> dict[int, int]:
    """Return the column for each row that has one, maximising the sum of positive `odds`."""
    from scipy.optimize import linear_sum_assignment

    rows, columns = linear_sum_assignment(np.maximum(odds, 0.0), maximize=True)
    pairs = zip(rows.tolist(), columns.tolist(), strict=True)
    return {row: column for row, column in pairs if odds[row, column] > 0}
