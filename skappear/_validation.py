"""Input checks that the estimators share."""

import math
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from numbers import Real

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted, validate_data

_FLOATS = (np.float64, np.float32)

# Beyond these, squared distances would overflow.
_MAX_SQUARED_NORM = {np.float64: 1e200, np.float32: 1e34}


def check_choice(value: object, name: str, choices: Iterable[object]) -> None:
    """Refuse a parameter that is not one of `choices`."""
    allowed = tuple(choices)
    if value not in allowed:
        raise ValueError(f"{name} must be one of {', '.join(map(str, allowed))}; got {value!r}.")


def is_positive(value: object) -> bool:
    """Whether `value` is a finite number above zero."""
    return isinstance(value, Real) and 0 < float(value) < math.inf


def check_positive(value: object, name: str) -> None:
    """Refuse a parameter that is not a finite number above zero."""
    if not is_positive(value):
        raise ValueError(f"{name} must be a positive, finite number; got {value!r}.")


def check_not_negative(value: object, name: str) -> None:
    """Refuse a parameter that is not a finite number of zero or more."""
    if not isinstance(value, Real) or not 0 <= float(value) < math.inf:
        raise ValueError(f"{name} must be a finite number, 0 or more; got {value!r}.")


def check_time(time: float, previous: float | None = None) -> None:
    """Refuse a time in seconds that is not finite, or that comes before the `previous` one."""
    if not math.isfinite(time):
        raise ValueError(f"time must be a finite number of seconds; got {time}.")
    if previous is not None and time < previous:
        raise ValueError(f"time must not go backwards; got {time} s after {previous} s.")


def validate_rows(
    estimator: BaseEstimator, X: ArrayLike, *, reset: bool = False, dtype: type | tuple[type, ...] = _FLOATS
) -> np.ndarray:
    """Return `X` as a finite, C-contiguous, writeable ``(n, d)`` array of `dtype`, or of one of several.

    Without `reset`, the estimator must be fitted. scikit-learn's `validate_data` costs more than a
    subspace update, so a float array of the fitted width goes round it.
    """
    dtypes = dtype if isinstance(dtype, tuple) else (dtype,)
    if not reset and type(X) is np.ndarray and _has_fitted_layout(estimator, X):
        rows = X if X.dtype.type in dtypes else X.astype(dtypes[0])
        if rows.flags.carray and np.vdot(rows, rows) < _MAX_SQUARED_NORM[rows.dtype.type]:
            return rows
    if not reset:
        check_is_fitted(estimator)
    rows = validate_data(estimator, X, reset=reset, dtype=list(dtypes), order="C")
    if not np.vdot(rows, rows) < _MAX_SQUARED_NORM[rows.dtype.type]:
        raise ValueError(f"X holds values up to {np.abs(rows).max():.3g}, too large to square: scale it.")
    # numba would compile every kernel again for a read-only array.
    return np.require(rows, requirements=["C", "A", "W"])


def _has_fitted_layout(estimator: BaseEstimator, X: np.ndarray) -> bool:
    state = vars(estimator)
    return (
        X.ndim == 2
        and X.size > 0
        and X.dtype in _FLOATS
        and X.shape[1] == state.get("n_features_in_")
        and "feature_names_in_" not in state
    )


def validate_weights(sample_weight: ArrayLike | None, n_rows: int) -> list[float]:
    """Return one finite weight of zero or more for each row; ones by default."""
    if sample_weight is None:
        return [1.0] * n_rows
    weights = np.asarray(sample_weight, dtype=float)
    if weights.ndim == 0:
        weights = np.full(n_rows, weights)
    values = validate_per_row(weights, n_rows, "sample_weight").tolist()
    if not all(0 <= value < np.inf for value in values):
        raise ValueError("sample_weight must be finite and not negative.")
    return values


def validate_per_row(values: ArrayLike, n_rows: int, name: str) -> np.ndarray:
    """Return `values`, such as labels or sequence ids, as an array ``(n_rows,)``."""
    array = np.asarray(values)
    if array.shape != (n_rows,):
        raise ValueError(f"{name} needs one value for each of the {n_rows} rows; got shape {array.shape}.")
    if array.dtype.kind == "f" and np.isnan(array).any():
        raise ValueError(f"{name} contains NaN.")
    return array


def run_starts(n_rows: int, **ids: ArrayLike | None) -> np.ndarray:
    """Return ``(n_rows,)`` booleans: true at the first row, and wherever one of the named `ids` changes."""
    starts = np.zeros(n_rows, dtype=bool)
    starts[0] = True
    for name, values in ids.items():
        if values is not None:
            array = validate_per_row(values, n_rows, name)
            starts[1:] |= array[1:] != array[:-1]
    return starts


@contextmanager
def unchanged_on_error(estimator: BaseEstimator) -> Iterator[None]:
    """Put back the estimator's attributes if the block fails. Changes made inside an array are not undone."""
    before = dict(vars(estimator))
    try:
        yield
    except BaseException:
        vars(estimator).clear()
        vars(estimator).update(before)
        raise
