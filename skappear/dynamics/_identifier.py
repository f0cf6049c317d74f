"""Identification by Carathéodory-Fejér interpolation, as an estimator (DAM 3.2 and 4)."""

from collections.abc import Sequence
from numbers import Integral
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils import Tags, check_array, check_scalar
from sklearn.utils.validation import check_is_fitted, validate_data

from .._threads import one_blas_thread
from ._model import WindowModel
from ._realisation import StateSpace
from ._settings import Settings

# The program's cost grows as the cube of the window.
_SHORTEST_WINDOW, _LONGEST_WINDOW = 150, 400


class CFDynamicsIdentifier(BaseEstimator):
    """Identify a linear system from a short record, forecast it, and tell when it stops fitting.

    Each coordinate is the sum of a *basis* of known modes, a stable *residual* system whose impulse response
    stays within K ρ^(−t), and noise within ε. Coordinates share the base frequency and the input.

    Parameters
    ----------
    harmonics : sequence of float, default=(0.5, 1, 2, 4)
        Multiples of the base frequency, by default the paper's. Those that the window cannot support are
        dropped, and all of them if it holds no oscillation.
    frequency : float, optional
        The base frequency ω0, in radians a sample. It is estimated by default, unless the input is known:
        then there are sinusoids only if it is given.
    degree : {"auto", 0, 1, 2, None}, default="auto"
        Of the polynomial modes. "auto" is a constant, with a ramp if the data clearly drift; for a known
        input it is None.
    alternating : bool, default=False
        Add the mode (−1)^t, the paper's z/(z + 1).
    method : {"two-stage", "joint", "parametric"}, default="two-stage"
        "joint" finds the amplitudes in the convex program, as the paper does. "two-stage" takes them, and a
        known input's first response terms, from least squares, which forecasts better. "parametric" is the
        same, but leaves an impulse's residual out of its forecasts, so it solves the program only when
        bounds, a test or the realisation need it.
    rho : float, optional
        ρ, the residual's rate of decay; by default tenfold across the window or, for a known input, across
        the terms of its response that stand above the noise.
    gain_bound : float, optional
        K; by default twice the least that fits. Data that need more are an error.
    noise_bound : float, optional
        ε; by default three standard deviations.
    min_noise : float, optional
        The least standard deviation assumed, so that a very regular window does not make too strict a prior.
    noise_norm : {"linf", "l2"}, default="linf"
        Whether ε bounds each sample's noise or the Euclidean length of the whole window's.
    window : int, optional
        How many of the latest samples are used; by default as many as the first fit had, from 150 to 400.
    reduction_tolerance : float, optional
        Reduce the residual's order by balanced truncation, changing its response by at most this.
    solver : {"structured", "clarabel", "scs"}, default="structured"
        The last two run through cvxpy, which also takes over if the first fails.

    Attributes
    ----------
    n_samples_seen_ : int
    window_ : int
    model_ : WindowModel
        The latest window, with what was identified from it.
    """

    def __init__(
        self,
        *,
        harmonics: Sequence[float] = (0.5, 1, 2, 4),
        frequency: float | None = None,
        degree: int | str | None = "auto",
        alternating: bool = False,
        method: str = "two-stage",
        rho: float | None = None,
        gain_bound: float | None = None,
        noise_bound: float | None = None,
        min_noise: float | None = None,
        noise_norm: str = "linf",
        window: int | None = None,
        reduction_tolerance: float | None = None,
        solver: str = "structured",
    ) -> None:
        self.harmonics = harmonics
        self.frequency = frequency
        self.degree = degree
        self.alternating = alternating
        self.method = method
        self.rho = rho
        self.gain_bound = gain_bound
        self.noise_bound = noise_bound
        self.min_noise = min_noise
        self.noise_norm = noise_norm
        self.window = window
        self.reduction_tolerance = reduction_tolerance
        self.solver = solver

    @one_blas_thread
    def fit(self, X: ArrayLike, y: None = None, inputs: ArrayLike | None = None) -> Self:
        """Identify the system from `X` ``(T, k)``, in which NaN marks a missing sample.

        `inputs` ``(T,)`` drive the system; by default an impulse does.
        """
        samples = check_array(X, dtype=float, ensure_all_finite="allow-nan", estimator=self)
        if self.window is None:
            window = min(max(len(samples), _SHORTEST_WINDOW), _LONGEST_WINDOW)
        else:
            window = check_scalar(self.window, "window", Integral, min_val=2)
        self._identify(samples, _as_inputs(inputs, len(samples)), window, len(samples))
        validate_data(self, X, skip_check_array=True)
        return self

    @one_blas_thread
    def partial_fit(self, X: ArrayLike, y: None = None, inputs: ArrayLike | None = None) -> Self:
        """Append the next samples, and identify the system again from the latest window."""
        if not hasattr(self, "model_"):
            return self.fit(X, inputs=inputs)
        samples = self._check_next(X)
        if inputs is None and self.model_.inputs is not None:
            raise ValueError("This model was fitted with inputs; give the new samples' inputs too.")
        joined = np.vstack([self.model_.fit.samples, samples])
        self._identify(
            joined, self._inputs(inputs, len(samples)), self.window_, self.n_samples_seen_ + len(samples)
        )
        return self

    def predict(self, times: ArrayLike, inputs: ArrayLike | None = None) -> np.ndarray:
        """Return the outputs ``(len(times), k)`` at sample indices counted from the first sample ever seen.

        For a driven system, `inputs` are those that follow the last sample; any not given are zero.
        """
        check_is_fitted(self)
        times = np.atleast_1d(np.asarray(times, dtype=float))
        if times.ndim != 1 or not np.isfinite(times).all():
            raise ValueError(
                f"times must be a list of finite sample indices; got an array of shape {times.shape}."
            )
        n_steps = max(int(np.ceil(times.max(initial=0))) + 1 - self.n_samples_seen_, 0)
        start = self.n_samples_seen_ - self.model_.length
        return self.model_.predict(times - start, self._inputs(inputs, n_steps, exact=False))

    def forecast(self, n_steps: int, inputs: ArrayLike | None = None) -> np.ndarray:
        """Return the next outputs, ``(n_steps, k)``."""
        check_is_fitted(self)
        check_scalar(n_steps, "n_steps", Integral, min_val=0)
        return self.predict(self.n_samples_seen_ + np.arange(n_steps), inputs)

    @one_blas_thread
    def forecast_bounds(self, n_steps: int, inputs: ArrayLike | None = None) -> tuple[np.ndarray, np.ndarray]:
        """Return the lower and upper worst-case bounds, each ``(n_steps, k)``, around the forecast.

        They hold for the noise-free output if the prior (K, ρ, ε) does; add `noise_bound_` for a measurement.
        Error in an estimated frequency is allowed for to first order only.
        """
        forecast = self.forecast(n_steps, inputs)
        future = self._inputs(inputs, n_steps, exact=False)
        centres, radii = self.model_.intervals(n_steps, future, frequency_error=self.frequency is None)
        error = radii + np.abs(forecast - centres)
        return forecast - error, forecast + error

    def validity_horizon(
        self, tolerance: ArrayLike, max_steps: int = 1000, inputs: ArrayLike | None = None
    ) -> int:
        """Return for how many steps, up to `max_steps`, the worst-case error stays within `tolerance`.

        `tolerance` is a number, or one for each coordinate.
        """
        tolerance = np.asarray(tolerance, dtype=float)
        if not (tolerance >= 0).all():
            raise ValueError(f"tolerance must not be negative; got {tolerance}.")
        lower, upper = self.forecast_bounds(max_steps, inputs)
        exceeded = ((upper - lower) / 2 > tolerance).any(axis=1)
        return int(np.append(exceeded, True).argmax())

    @one_blas_thread
    def is_consistent(self, X: ArrayLike, inputs: ArrayLike | None = None) -> bool:
        """Whether some system within the prior explains both the window and the next samples, `X`.

        False proves that the model no longer holds; True does not prove that it does.
        """
        check_is_fitted(self)
        samples = self._check_next(X)
        return self.model_.is_consistent(samples, self._inputs(inputs, len(samples)))

    @property
    def frequency_(self) -> float:
        """ω0 in radians a sample, or 0 if nothing oscillates."""
        basis = self.model_.fit.basis
        return basis.frequency if basis.harmonics else 0.0

    @property
    def rho_(self) -> float:
        """ρ of the prior."""
        return self.model_.fit.rho

    @property
    def noise_bound_(self) -> np.ndarray:
        """ε of the prior, for each coordinate."""
        return self.model_.noise_bound(self.model_.fit.samples)

    @property
    def gain_bound_(self) -> np.ndarray:
        """K of the prior, for each coordinate."""
        return self.model_.residual.gain_bound

    @property
    def minimal_gain_(self) -> np.ndarray:
        """The least K that fitted each coordinate; 0 if the basis alone did."""
        return self.model_.residual.minimal_gain

    @property
    def state_space_(self) -> StateSpace:
        """(A, B, C, D) of DAM equation 2, with one input and k outputs. Its time 0 is the window's start."""
        return self.model_.state_space()

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _identify(self, samples: np.ndarray, inputs: np.ndarray | None, window: int, n_seen: int) -> None:
        settings = Settings(**{name: getattr(self, name) for name in Settings.__dataclass_fields__})
        recent = None if inputs is None else inputs[-window:].copy()
        self.model_ = WindowModel.identify(samples[-window:], recent, settings)
        self.window_, self.n_samples_seen_ = window, n_seen

    def _check_next(self, X: ArrayLike) -> np.ndarray:
        return validate_data(self, X, reset=False, dtype=float, ensure_all_finite="allow-nan")

    def _inputs(self, inputs: ArrayLike | None, n_steps: int, *, exact: bool = True) -> np.ndarray | None:
        """Return the window's inputs followed by the next `n_steps`, or None for an impulse."""
        if self.model_.inputs is None:
            if inputs is not None:
                raise ValueError("This model was fitted without inputs, so it takes none.")
            return None
        future = np.zeros(n_steps)
        if (given := _as_inputs(inputs, n_steps if exact else None)) is not None:
            future[: len(given)] = given[:n_steps]
        return np.concatenate([self.model_.inputs, future])


def _as_inputs(inputs: ArrayLike | None, length: int | None) -> np.ndarray | None:
    if inputs is None:
        return None
    values = check_array(inputs, dtype=float, ensure_2d=False, input_name="inputs")
    if values.size != len(values) or length not in (None, len(values)):
        raise ValueError(f"inputs must hold one number for each sample; got shape {values.shape}.")
    return values.ravel()
