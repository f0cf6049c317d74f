"""One window of samples and the system identified from it. Times count from the window's first sample."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ._basis import Basis, lower_toeplitz
from ._bounds import driven_intervals, impulse_intervals
from ._driven import fit_driven
from ._parametric import FIT_NOISE, GAIN_MARGIN, PRIOR_NOISE, ParametricFit, default_rho, fit_parametric
from ._program import Interpolation, minimal_gain
from ._realisation import StateSpace, add_per_output, balanced_truncation, central_interpolant
from ._selection import choose_basis
from ._settings import Settings

_LARGEST_VALUE = 1e100
_VANISHED = 1e16  # after decaying this much, the residual is zero
_LARGEST_DECAY = 1e3  # across the samples of one consistency program; more makes it ill-conditioned
_MOST_NEW_SAMPLES = 100  # in one consistency program; later ones meet only the interval test


@dataclass(frozen=True)
class Residual:
    """What the convex program adds to the parametric fit, with one column or entry for each coordinate."""

    coefficients: np.ndarray
    scaled_response: np.ndarray
    minimal_gain: np.ndarray
    gain_bound: np.ndarray


@dataclass
class WindowModel:
    """The parametric fit of a window, and the convex program's solution once it has been asked for.

    `inputs` ``(T,)`` and `taps` ``(T, k)``, the least-squares impulse response, are None for an impulse.
    """

    fit: ParametricFit
    inputs: np.ndarray | None
    taps: np.ndarray | None
    settings: Settings
    solved: Residual | None = None

    @classmethod
    def identify(cls, samples: np.ndarray, inputs: np.ndarray | None, settings: Settings) -> Self:
        """Identify the system from `samples` ``(T, k)`` and their `inputs`, or an impulse."""
        samples = np.array(samples, order="C")
        if (empty := np.isnan(samples).all(axis=0)).any():
            raise ValueError(f"Column {empty.argmax()} is missing from the last {len(samples)} samples.")
        if (largest := np.nanmax(np.abs(samples))) > _LARGEST_VALUE:
            raise ValueError(f"X holds values up to {largest:.3g}, too large to square: scale it.")
        fit, taps = _first_stage(samples, inputs, settings)
        model = cls(fit, inputs, taps, settings)
        if settings.method != "parametric":
            model.solved = model._solve()
        return model

    @property
    def length(self) -> int:
        return len(self.fit.samples)

    @property
    def residual(self) -> Residual:
        if self.solved is None:
            self.solved = self._solve()
        return self.solved

    def noise_bound(self, samples: np.ndarray, deviations: float = PRIOR_NOISE) -> np.ndarray:
        """Return ε for each coordinate of a record as long as `samples`."""
        if self.settings.noise_bound is not None:
            return np.full(samples.shape[1], float(self.settings.noise_bound))
        if self.settings.norm != 2:
            return deviations * self.fit.noise
        # The noise's length varies far less than one sample does: it is σ√T, give or take σ.
        root = np.sqrt(np.isfinite(samples).sum(axis=0))
        return self.fit.noise * (root * deviations if deviations < 1 else root + deviations)

    def predict(self, times: np.ndarray, inputs: np.ndarray | None) -> np.ndarray:
        """Return the outputs at `times`. Known `inputs` run from the window's start to the last of them."""
        basis, parametric = self.fit.basis, self.settings.method == "parametric"
        coefficients = self.fit.coefficients if parametric else self.residual.coefficients
        if inputs is None:
            outputs = basis.responses(times) @ coefficients
            return outputs if parametric else outputs + _sample(self._response(times.max(initial=0)), times)
        if times.min(initial=0) < 0:
            raise ValueError(
                f"Only the last {self.length} inputs are kept, so earlier times cannot be predicted."
            )
        forced = [np.convolve(inputs, response)[: len(inputs)] for response in self._response(len(inputs)).T]
        return _sample(basis.design(len(inputs), inputs) @ coefficients + np.transpose(forced), times)

    def state_space(self) -> StateSpace:
        return add_per_output(self.fit.basis.state_space(self.residual.coefficients), self._systems())

    def intervals(
        self, n_steps: int, inputs: np.ndarray | None, *, frequency_error: bool = False
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the centres and radii of the intervals that hold the next noise-free outputs."""
        fit, times = self.fit, np.arange(self.length + n_steps, dtype=float)
        prior = fit.rho, self.residual.gain_bound, self.noise_bound(fit.samples), self.settings.norm
        design = fit.basis.design(len(times), inputs)
        if inputs is not None:
            return driven_intervals(fit.samples, design, inputs, *prior)
        if frequency_error and fit.basis.harmonics:
            slopes = [fit.basis.frequency_slope(times, each) for each in fit.coefficients.T]
            # The scale of this column is free, and unit length keeps the weights well conditioned.
            design = np.stack([np.column_stack([design, s / (np.linalg.norm(s) or 1)]) for s in slopes])
        return impulse_intervals(fit.samples, design, times, *prior)

    def is_consistent(self, following: np.ndarray, inputs: np.ndarray | None) -> bool:
        """Whether the prior survives the samples `following` the window."""
        samples = np.vstack([self.fit.samples, following])
        bounds = self.noise_bound(samples)
        centres, radii = self.intervals(len(following), inputs)
        if (np.abs(following - centres) > radii + bounds).any():
            return False
        stop = self.length + _MOST_NEW_SAMPLES
        if self.fit.rho > 1 and inputs is None:
            stop = min(stop, max(int(np.log(_LARGEST_DECAY) / np.log(self.fit.rho)), self.length + 1))
        samples, inputs = samples[:stop], None if inputs is None else inputs[:stop]
        design = self.fit.basis.design(len(samples), inputs)
        return all(
            self._interpolate(outputs, design, inputs, bound, gain).lower_bound <= gain
            for outputs, bound, gain in zip(samples.T, bounds, self.residual.gain_bound, strict=True)
        )

    def _interpolate(
        self,
        outputs: np.ndarray,
        design: np.ndarray | None,
        inputs: np.ndarray | None,
        noise_bound: float,
        threshold: float | None = None,
    ) -> Interpolation:
        return minimal_gain(
            outputs,
            design,
            rho=self.fit.rho,
            noise_bound=noise_bound,
            norm=self.settings.norm,
            inputs=inputs,
            solver=self.settings.solver,
            threshold=threshold,
        )

    def _solve(self) -> Residual:
        fit, given = self.fit, self.settings.gain_bound
        bounds = self.noise_bound(fit.samples, FIT_NOISE if self.inputs is None else PRIOR_NOISE)
        solutions = [self._solve_coordinate(k, bound) for k, bound in enumerate(bounds)]
        least = np.array([each.gain for each in solutions])
        gain_bound = (
            np.full(len(least), float(given)) if given else np.maximum(GAIN_MARGIN * least, fit.noise)
        )
        return Residual(
            np.column_stack([each.coefficients for each in solutions]),
            np.column_stack([each.scaled_response for each in solutions]),
            least,
            gain_bound,
        )

    def _solve_coordinate(self, k: int, noise_bound: float) -> Interpolation:
        fit, limit = self.fit, self.settings.gain_bound or np.inf
        if self.settings.method != "joint" and (solution := self._second_stage(k, noise_bound)).gain < limit:
            return solution
        # A given gain is refuted only by the joint program, and only at the prior's own noise bound.
        design = fit.basis.design(self.length, self.inputs)
        for bound in sorted({noise_bound, self.noise_bound(fit.samples)[k]}):
            solution = self._interpolate(fit.samples[:, k], design, self.inputs, bound)
            if solution.gain < limit:
                return solution
        raise ValueError(
            f"The data are inconsistent with the prior: column {k} needs a gain of {solution.gain:.4g}, "
            f"and gain_bound is {limit:g}. Raise gain_bound or noise_bound, or lower rho."
        )

    def _second_stage(self, k: int, noise_bound: float) -> Interpolation:
        """Explain what the first stage left of coordinate `k`, keeping that stage's amplitudes."""
        remainder, fitted = self.fit.residuals[:, k], np.zeros(self.length)
        if self.inputs is not None and self.taps is not None:
            remainder = remainder - lower_toeplitz(self.inputs) @ self.taps[:, k]
            fitted = self.taps[:, k] * self.fit.rho ** np.arange(self.length)
        solution = self._interpolate(remainder, None, self.inputs, noise_bound)
        response = fitted + solution.scaled_response
        gain = float(np.linalg.norm(lower_toeplitz(response), 2)) if fitted.any() else solution.gain
        return Interpolation(gain, 0.0, self.fit.coefficients[:, k], response)

    def _systems(self) -> list[StateSpace]:
        residual, tolerance = self.residual, self.settings.reduction_tolerance
        systems = list(map(central_interpolant, residual.scaled_response.T, residual.gain_bound))
        if tolerance is not None:
            systems = [balanced_truncation(system, tolerance)[0] for system in systems]
        return [system.damped(self.fit.rho) for system in systems]

    def _response(self, last: float) -> np.ndarray:
        """Return the residual's impulse response ``(n, k)`` up to time `last`, or until it has vanished."""
        if self.fit.rho > 1:
            last = min(last, np.log(_VANISHED) / np.log(self.fit.rho))
        return np.hstack([system.impulse_response(int(last) + 2) for system in self._systems()])


def _first_stage(
    samples: np.ndarray, inputs: np.ndarray | None, settings: Settings
) -> tuple[ParametricFit, np.ndarray | None]:
    rho = float(settings.rho or default_rho(len(samples)))
    automatic = settings.degree == "auto"
    degree = (0 if inputs is None else None) if automatic else settings.degree
    harmonics = tuple(sorted({float(m) for m in settings.harmonics}))
    wanted = Basis(
        len(samples),
        -1 if degree is None else int(degree),
        float(settings.frequency or 0),
        harmonics if inputs is None or settings.frequency else (),
        bool(settings.alternating),
    )
    basis = choose_basis(samples, wanted, rho, try_ramp=automatic and inputs is None)
    # The solver needs some noise, even in exact data.
    spread, size = np.nanstd(samples, axis=0), np.nanmax(np.abs(samples), axis=0)
    min_noise = np.maximum(1e-6 * spread, 1e-9 * np.where(size > 0, size, 1)).clip(settings.min_noise)
    if inputs is None:
        return fit_parametric(samples, basis, rho, min_noise), None
    return fit_driven(samples, basis, settings.rho, inputs, min_noise)


def _sample(outputs: np.ndarray, times: np.ndarray) -> np.ndarray:
    """Interpolate the rows of `outputs` at `times`, with zeros outside them."""
    return np.column_stack([np.interp(times, np.arange(len(outputs)), each, 0, 0) for each in outputs.T])
