"""One window of samples and the system identified from it. Times count from the window's first sample."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ._basis import Basis, convolve, lower_toeplitz
from ._bounds import driven_intervals, impulse_intervals
from ._first_stage import first_stage
from ._parametric import FIT_NOISE, GAIN_MARGIN, PRIOR_NOISE, ParametricFit, fit_parametric
from ._poles import PoleSearch
from ._program import Interpolation, minimal_gain
from ._realisation import StateSpace, central_interpolant, fewest_states, in_parallel, stacked
from ._settings import Settings

_LARGEST_VALUE = 1e100
_LONGEST_PROGRAM = 1000  # samples; its memory grows as the square of this, and its time as the cube
_VANISHED = 1e16  # after decaying this much, the residual is zero
_LARGEST_DECAY = 1e3  # across the samples of one consistency program; more makes it ill-conditioned
_MOST_NEW_SAMPLES = 100  # in one consistency program; later ones meet only the interval test
_CURVATURE = 0.1  # of ε: allowed for what is beyond first order in the error of refitted poles


def check_program_length(length: int) -> None:
    """Refuse a window too long for the convex program."""
    if length > _LONGEST_PROGRAM:
        raise ValueError(
            f"The program takes at most {_LONGEST_PROGRAM} samples; got a window of {length}. Shorten it, "
            'or thin the series. With method="parametric" and no inputs, forecasts take any window.'
        )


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
        fit, taps = first_stage(samples, inputs, settings)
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
        response = self._response(len(inputs))[: len(inputs)]
        forced = convolve(inputs, np.pad(response, ((0, len(inputs) - len(response)), (0, 0))))
        return _sample(basis.design(len(inputs), inputs) @ coefficients + forced, times)

    def state_space(self) -> StateSpace:
        return in_parallel([self.fit.basis.state_space(self.residual.coefficients), stacked(self._systems())])

    @property
    def has_estimated_poles(self) -> bool:
        """Whether the basis depends on a frequency or a pole that came from the data."""
        basis = self.fit.basis
        return bool(basis.poles or (basis.harmonics and not self.settings.known_frequency))

    def intervals(self, n_steps: int, inputs: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
        """Return the centres and radii of the intervals that hold the next noise-free outputs."""
        designs = self._linearised(self.fit.basis, self.fit.coefficients, self.length + n_steps, inputs)
        return self._intervals(designs, inputs, self.noise_bound(self.fit.samples))

    def is_consistent(self, following: np.ndarray, inputs: np.ndarray | None) -> bool:
        """Whether the prior survives the samples `following` the window, wherever estimated poles lie."""
        samples, basis = np.vstack([self.fit.samples, following]), self.fit.basis
        design, bounds = basis.design(len(samples), inputs), self.noise_bound(samples)
        # Mostly the basis alone explains them, which spares the programs that find K.
        if all(_fits(samples[:, k], design, bound, self.settings.norm) for k, bound in enumerate(bounds)):
            return True
        if not self.has_estimated_poles:
            return self._survives(samples, np.stack([design] * len(bounds)), inputs, 1.0)
        basis = self._refitted(samples, inputs)
        coefficients = fit_parametric(samples, basis, self.fit.rho).coefficients
        designs = self._linearised(basis, coefficients, len(samples), inputs)
        return self._survives(samples, designs, inputs, 1 + _CURVATURE)

    def _refitted(self, samples: np.ndarray, inputs: np.ndarray | None) -> Basis:
        """Return the basis with its frequency and poles fitted to all of `samples`."""
        basis, length, n_taps = self.fit.basis, self.length, 0
        if self.taps is None:
            share = (self.residual.gain_bound / self.noise_bound(samples)).mean()
            weights = 1 / np.hypot(1, share * max(self.fit.rho, 1) ** -np.arange(len(samples), dtype=float))
        else:
            weights, n_taps = np.ones(len(samples)), int(self.taps.any(axis=1).sum())
        search = PoleSearch(samples, self.fit.noise, inputs, n_taps, not self.settings.known_frequency)
        # The record doubles at each step, so that the phase is never lost.
        while length < len(samples):
            length *= 2
            part = replace(
                search, samples=samples[:length], inputs=None if inputs is None else inputs[:length]
            )
            basis = part.refine(basis, weights[:length])
        return basis

    def _linearised(
        self, basis: Basis, coefficients: np.ndarray, length: int, inputs: np.ndarray | None
    ) -> np.ndarray:
        """Return each coordinate's design ``(k, length, n)``, with the slopes of what was estimated."""
        design, designs = basis.design(length, inputs), []
        for amplitudes in coefficients.T:
            slopes = basis.pole_slopes(length, inputs) if basis.poles else np.empty((length, 0))
            if basis.harmonics and not self.settings.known_frequency:
                slopes = np.column_stack([slopes, basis.frequency_slope(np.arange(length), amplitudes)])
            # Their scale is free, and unit length in the window keeps the weights well conditioned.
            norms = np.linalg.norm(slopes[: self.length], axis=0)
            designs.append(np.hstack([design, slopes / np.where(norms > 0, norms, 1)]))
        return np.stack(designs)

    def _intervals(
        self, designs: np.ndarray, inputs: np.ndarray | None, noise_bound: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        prior = self.fit.rho, self.residual.gain_bound, noise_bound, self.settings.norm
        if inputs is not None:
            return driven_intervals(self.fit.samples, designs[0], inputs, *prior)
        return impulse_intervals(self.fit.samples, designs, np.arange(designs.shape[1], dtype=float), *prior)

    def _survives(
        self, samples: np.ndarray, designs: np.ndarray, inputs: np.ndarray | None, slack: float
    ) -> bool:
        """Test by intervals and then by the program, with `slack` times the noise bound."""
        bounds = slack * self.noise_bound(samples)
        centres, radii = self._intervals(designs, inputs, bounds)
        if (np.abs(samples[self.length :] - centres) > radii + bounds).any():
            return False
        stop = self.length + _MOST_NEW_SAMPLES
        if self.fit.rho > 1 and inputs is None:
            stop = min(stop, max(int(np.log(_LARGEST_DECAY) / np.log(self.fit.rho)), self.length + 1))
        inputs = None if inputs is None else inputs[:stop]
        return all(
            self._interpolate(samples[:stop, k], designs[k, :stop], inputs, bounds[k], gain).lower_bound
            <= gain
            for k, gain in enumerate(self.residual.gain_bound)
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
        check_program_length(self.length)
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
        if self.has_estimated_poles:
            # Nor may their error refute it. Least squares' amplitudes suit the poles as they stand.
            design = self._linearised(fit.basis, fit.coefficients, self.length, self.inputs)[k]
            solution = self._interpolate(fit.samples[:, k], design, self.inputs, (1 + _CURVATURE) * bound)
            if solution.gain < limit:
                return replace(solution, coefficients=fit.coefficients[:, k])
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
        residual, rho = self.residual, self.fit.rho
        tolerance, order = self.settings.reduction_tolerance, self.settings.order
        systems = list(map(central_interpolant, residual.scaled_response.T, residual.gain_bound))
        if tolerance is None and order is None:
            return [system.damped(rho) for system in systems]
        most = None if order is None else (order - self.fit.basis.order) // len(systems)
        # Damping comes first, or late noise, magnified, would keep its states. Growth must come last.
        reduced = (fewest_states(each.damped(max(rho, 1)), tolerance or 0, most) for each in systems)
        return [system.damped(min(rho, 1)) for system in reduced]

    def _response(self, last: float) -> np.ndarray:
        """Return the residual's impulse response ``(n, k)`` up to time `last`, or until it has vanished."""
        if self.fit.rho > 1:
            last = min(last, np.log(_VANISHED) / np.log(self.fit.rho))
        return np.hstack([system.impulse_response(int(last) + 2) for system in self._systems()])


def _fits(outputs: np.ndarray, design: np.ndarray, noise_bound: float, norm: float) -> bool:
    """Whether least squares leaves no more of `outputs` than the noise may."""
    seen = ~np.isnan(outputs)
    misfit = outputs[seen] - design[seen] @ np.linalg.lstsq(design[seen], outputs[seen])[0]
    return bool(np.linalg.norm(misfit, norm) <= noise_bound)


def _sample(outputs: np.ndarray, times: np.ndarray) -> np.ndarray:
    """Interpolate the rows of `outputs` at `times`, with zeros outside them."""
    return np.column_stack([np.interp(times, np.arange(len(outputs)), each, 0, 0) for each in outputs.T])
