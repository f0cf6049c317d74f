"""Runs of consecutive rows, which let every track be processed by the same few array operations."""

import numpy as np


def changes(*columns: np.ndarray) -> np.ndarray:
    """Return whether each row is the first, or differs from the one before in any of `columns`."""
    is_start = np.ones(len(columns[0]), bool)
    is_start[1:] = np.any([column[1:] != column[:-1] for column in columns], axis=0)
    return is_start


def bounds(is_start: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the first and last row of each run."""
    return np.flatnonzero(is_start), np.flatnonzero(np.roll(is_start, -1))


def neighbours(is_marked: np.ndarray, group: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the nearest marked row at or before each row, and at or after it; -1 if its group has none."""
    rows = np.arange(len(is_marked))
    before = np.maximum.accumulate(np.where(is_marked, rows, 0))
    after = np.minimum.accumulate(np.where(is_marked, rows, len(rows) - 1)[::-1])[::-1]
    before, after = (np.where(is_marked[at] & (group[at] == group), at, -1) for at in (before, after))
    return before, after


def spread(counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each index `counts` times over, and which of its repeats each one is, from 0."""
    index = np.repeat(np.arange(len(counts)), counts)
    return index, np.arange(len(index)) - (np.cumsum(counts) - counts)[index]
