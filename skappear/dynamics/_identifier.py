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
from ._model import WindowModel, check_program_length
from ._modes import Mode
from ._realisation import StateSpace
from ._settings import PAPER_HARMONICS, Settings

# The program's cost grows as the cube of the window.
_SHORTEST_WINDOW, _LONGEST_WINDOW = 150, 400


class CFDynamicsIdentifier(BaseEstimator):
    """Identify a linear system from a short record, forecast it, and tell when it stops fitting.

    Each coordinate is the sum of a *basis* of modes, a stable *residual* system whose impulse response stays
    within K ρ^(−t), and noise within ε. Coordinates share the modes and the input.

    Parameters
    ----------
    harmonics : sequence of float, default=(0.5, 1, 2, 4)
        Multiples of the base frequency, by default the paper's. Those that the window cannot support are
        dropped, and all of them if it holds no oscillation.
    frequency : float or "fft", optional
        The base frequency ω0, in radians a sample. It is estimated by default, unless the input is known:
        then there are sinusoids only if it is given. "fft" takes the strongest bin, as the paper does.
    degree : {"auto", 0, 1, 2, None}, default="auto"
        Of the polynomial modes. "auto" is a constant, with a ramp if the data clearly drift; for a known
        input it is None.
    alternating : bool, default=False
        Add the mode (−1)^t, the paper's z/(z + 1).
    modes : sequence, default=()
        Modes that you know, the paper's F_j. Each is a pole in z, which brings its conjugate, or the
        ``(numerator, denominator)`` of a transfer function in falling powers of z. Amplitudes are fitted.
    max_poles : int, optional
        The most stable poles to estimate, for steps, ring-downs and unrelated tones; 0 is the paper's basis.
        By default `order`, or else 8; but none if `frequency` is given or `harmonics` is empty.
    order : int, optional
        The most states of the whole model. The basis takes what it needs, a constant level counting as one,
        and the residual is reduced to the rest.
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
        At most 1000, unless the method is "parametric", there are no inputs and only forecasts are wanted.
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

    References
    ----------
    .. [1] H. Lim, V. I. Morariu, O. I. Camps and M. Sznaier, "Dynamic Appearance Modeling for Human
       Tracking", CVPR 2006, section 3.2.

    Examples
    --------
    >>> import numpy as np
    >>> from skappear import CFDynamicsIdentifier
    >>> step = 1 - 0.96 ** np.arange(120)
    >>> model = CFDynamicsIdentifier(order=2).fit(step[:60])
    >>> np.sort(model.state_space_.poles).round(3)
    array([0.96, 1.  ])
    >>> model.is_consistent(step[60:]), model.is_consistent(step[60:] + 0.1)
    (True, False)
    """

    _is_flat = False  # Whether it was fitted to one dimension, and so answers in one.

    def __init__(
        self,
        *,
        harmonics: Sequence[float] = PAPER_HARMONICS,
        frequency: float | str | None = None,
        degree: int | str | None = "auto",
        alternating: bool = False,
        modes: Sequence[Mode] = (),
        max_poles: int | None = None,
        order: int | None = None,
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
        self.modes = modes
        self.max_poles = max_poles
        self.order = order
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
        """Identify the system from a record.

        Parameters
        ----------
        X : array-like of shape (T,) or (T, k)
            The outputs; NaN marks a missing sample.
        y : None
            Refused, since ``fit(u, y)`` would mistake the input for the output.
        inputs : array-like of shape (T,), optional
            What drove the system; by default an impulse did.

        Returns
        -------
        self
        """
        _refuse_target(y)
        samples = check_array(_as_columns(X), dtype=float, ensure_all_finite="allow-nan", estimator=self)
        if self.window is None:
            window = min(max(len(samples), _SHORTEST_WINDOW), _LONGEST_WINDOW)
        else:
            window = check_scalar(self.window, "window", Integral, min_val=2)
        if self.method != "parametric" or inputs is not None:
            check_program_length(window)
        self._identify(samples, _as_inputs(inputs, len(samples)), window, len(samples))
        validate_data(self, _as_columns(X), skip_check_array=True)
        self._is_flat = _as_columns(X) is not X
        return self

    @one_blas_thread
    def partial_fit(self, X: ArrayLike, y: None = None, inputs: ArrayLike | None = None) -> Self:
        """Append the next samples, and identify the system again from the latest window.

        Parameters
        ----------
        X : array-like of shape (n,) or (n, k)
            The outputs that follow the last sample; NaN marks a missing one.
        y : None
            Refused, since ``fit(u, y)`` would mistake the input for the output.
        inputs : array-like of shape (n,), optional
            Their inputs, if the model was fitted with some.

        Returns
        -------
        self
        """
        _refuse_target(y)
        if not hasattr(self, "model_"):
            return self.fit(X, inputs=inputs)
        samples = self._check_next(X, inputs)
        joined = np.vstack([self.model_.fit.samples, samples])
        self._identify(
            joined, self._inputs(inputs, len(samples)), self.window_, self.n_samples_seen_ + len(samples)
        )
        return self

    def predict(self, times: ArrayLike, inputs: ArrayLike | None = None) -> np.ndarray:
        """Return the outputs at any times.

        Parameters
        ----------
        times : array-like of shape (n,)
            Sample indices, counted from the first sample ever seen. They may be fractional.
        inputs : array-like, optional
            For a driven system, those that follow the last sample; any not given are zero.

        Returns
        -------
        ndarray of shape (n,) or (n, k)
        """
        check_is_fitted(self)
        times = np.atleast_1d(np.asarray(times, dtype=float))
        if times.ndim != 1 or not np.isfinite(times).all():
            raise ValueError(
                f"times must be a list of finite sample indices; got an array of shape {times.shape}."
            )
        n_steps = max(int(np.ceil(times.max(initial=0))) + 1 - self.n_samples_seen_, 0)
        start = self.n_samples_seen_ - self.model_.length
        outputs = self.model_.predict(times - start, self._inputs(inputs, n_steps, exact=False))
        return outputs[:, 0] if self._is_flat else outputs

    def forecast(self, n_steps: int, inputs: ArrayLike | None = None) -> np.ndarray:
        """Return the next outputs.

        Parameters
        ----------
        n_steps : int
        inputs : array-like, optional
            For a driven system, those that follow the last sample; any not given are zero.

        Returns
        -------
        ndarray of shape (n_steps,) or (n_steps, k)
        """
        check_is_fitted(self)
        check_scalar(n_steps, "n_steps", Integral, min_val=0)
        return self.predict(self.n_samples_seen_ + np.arange(n_steps), inputs)

    def score(self, X: ArrayLike, y: None = None, inputs: ArrayLike | None = None) -> float:
        """Return the R² of the forecast of the next samples, averaged over coordinates.

        Parameters
        ----------
        X : array-like of shape (n,) or (n, k)
            The outputs that follow the last sample; NaN marks a missing one.
        y : None
            Refused, since ``fit(u, y)`` would mistake the input for the output.
        inputs : array-like of shape (n,), optional
            Their inputs, if the model was fitted with some.

        Returns
        -------
        float
            1 is perfect, and 0 is as good as their own mean.
        """
        from sklearn.metrics import r2_score

        _refuse_target(y)
        samples = self._check_next(X, inputs)
        future = _as_inputs(inputs, len(samples))
        forecast, seen = self.forecast(len(samples), future).reshape(samples.shape), ~np.isnan(samples)
        return float(np.mean([r2_score(samples[s, k], forecast[s, k]) for k, s in enumerate(seen.T)]))

    @one_blas_thread
    def forecast_bounds(self, n_steps: int, inputs: ArrayLike | None = None) -> tuple[np.ndarray, np.ndarray]:
        """Return worst-case bounds around the forecast.

        They hold for the noise-free output if the prior (K, ρ, ε) does; add `noise_bound_` for a measurement.
        Error in an estimated frequency or pole is allowed for to first order.

        Parameters
        ----------
        n_steps : int
        inputs : array-like, optional
            For a driven system, those that follow the last sample; any not given are zero.

        Returns
        -------
        lower, upper : ndarray of shape (n_steps,) or (n_steps, k)
        """
        forecast = self.forecast(n_steps, inputs)
        intervals = self.model_.intervals(n_steps, self._inputs(inputs, n_steps, exact=False))
        centres, radii = (each.reshape(forecast.shape) for each in intervals)
        error = radii + np.abs(forecast - centres)
        if self.model_.has_estimated_poles:
            # The first-order error vanishes at a sinusoid's peaks. The true one does not, but it stays
            # within the first-order error's envelope, since |exp(iδt) − 1| ≤ |δt|.
            error = np.maximum.accumulate(error)
        return forecast - error, forecast + error

    def validity_horizon(
        self, tolerance: ArrayLike, max_steps: int = 1000, inputs: ArrayLike | None = None
    ) -> int:
        """Return for how many steps the worst-case error stays within a tolerance.

        Parameters
        ----------
        tolerance : float or array-like of shape (k,)
        max_steps : int, default=1000
        inputs : array-like, optional
            For a driven system, those that follow the last sample; any not given are zero.

        Returns
        -------
        int
            From 0 to `max_steps`.
        """
        tolerance = np.asarray(tolerance, dtype=float)
        if not (tolerance >= 0).all():
            raise ValueError(f"tolerance must not be negative; got {tolerance}.")
        lower, upper = self.forecast_bounds(max_steps, inputs)
        exceeded = ((upper - lower).reshape(max_steps, self.n_features_in_) / 2 > tolerance).any(axis=1)
        return int(np.append(exceeded, True).argmax())

    @one_blas_thread
    def is_consistent(self, X: ArrayLike, inputs: ArrayLike | None = None) -> bool:
        """Whether some system within the prior explains both the window and the next samples.

        An estimated frequency or pole is no part of the prior: it is fitted again to all the samples, and
        left free in the test.

        Parameters
        ----------
        X : array-like of shape (n,) or (n, k)
            The outputs that follow the last sample; NaN marks a missing one.
        inputs : array-like of shape (n,), optional
            Their inputs, if the model was fitted with some.

        Returns
        -------
        bool
            False refutes the prior: K, ρ, ε and the kinds of mode. True does not prove it.
        """
        samples = self._check_next(X, inputs)
        return self.model_.is_consistent(samples, self._inputs(inputs, len(samples)))

    @property
    def frequency_(self) -> float:
        """ω0 in radians a sample; or else that of the least damped pole; 0 if nothing oscillates."""
        basis = self.model_.fit.basis
        if basis.harmonics:
            return basis.frequency
        return min((pole for pole in basis.poles if pole[1]), default=(0.0, 0.0))[1]

    @property
    def poles_(self) -> np.ndarray:
        """The poles in z of the basis, given and estimated, without those of the residual."""
        return self.model_.fit.basis.state_space(self.model_.fit.coefficients).poles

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

    def _check_next(self, X: ArrayLike, inputs: ArrayLike | None) -> np.ndarray:
        check_is_fitted(self)
        if inputs is None and self.model_.inputs is not None:
            raise ValueError("This model was fitted with inputs; give the new samples' inputs too.")
        columns = _as_columns(X) if self.n_features_in_ == 1 else X
        return validate_data(self, columns, reset=False, dtype=float, ensure_all_finite="allow-nan")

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


def _refuse_target(y: object) -> None:
    if y is not None:
        raise ValueError("The outputs come first, and there is no target: for (u, y), write (y, inputs=u).")


def _as_columns(X: ArrayLike) -> ArrayLike:
    """Return a single series as a column, and anything else as it is."""
    return np.asarray(X)[:, None] if np.asarray(X).ndim == 1 else X


def _as_inputs(inputs: ArrayLike | None, length: int | None) -> np.ndarray | None:
    if inputs is None:
        return None
    values = check_array(inputs, dtype=float, ensure_2d=False, input_name="inputs")
    if values.size != len(values) or length not in (None, len(values)):
        raise ValueError(f"inputs must hold one number for each sample; got shape {values.shape}.")
    return values.ravel()
