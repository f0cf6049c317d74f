"""Modes that nobody has named: steps, ring-downs and unrelated tones.

The paper takes its modes as given. Here they may be estimated too: poles are added one at a time, all are
refined together by variable projection, and an information criterion says which to keep.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy.optimize import leastsq

from ._basis import Basis, Pole, convolve, is_real
from ._least_squares import TRANSIENTS, weighted_fits

# In the criterion an amplitude costs 1. A frequency or a rate of decay is picked from many, so it costs more,
# and so does a ramp, since a needless one ruins a forecast.
_FREQUENCY_COST, _DECAY_COST, _RAMP_COST = 3, 2, 2
# One of several equal tones explains too little to pay its way, so the search pays only this share.
_LENIENCE = 0.6
_SAMPLES_PER_PARAMETER = 2
_FASTEST_DECAY = 3.0  # a sample
_SLOWEST_TURN = 0.1  # radians across the window; a slower pair of poles is a double one
_FEWEST_CYCLES = 1.25
_MOST_ITERATIONS = 25
# MINPACK's differences and first stride are relative, so steps count from a number that none comes near.
_ORIGIN = 1e4
_BLOCK_SIZE = 200_000  # samples of candidates held at a time, which keeps memory linear in the window


@dataclass(frozen=True)
class PoleSearch:
    """A record, and the bases that might explain it.

    Attributes
    ----------
    samples : ndarray of shape (T, k)
    min_noise : ndarray of shape (k,)
        A fit closer than this is no better.
    inputs : ndarray of shape (T,), optional
    n_taps : int
        How many terms of the response to `inputs` are free beside the basis.
    free_frequency : bool
        Whether the base frequency is refined along with the poles.
    """

    samples: np.ndarray
    min_noise: np.ndarray
    inputs: np.ndarray | None = None
    n_taps: int = 0
    free_frequency: bool = True

    def criterion(self, basis: Basis, *, coloured: bool = True) -> float:
        """Return Schwarz's criterion, in units of one parameter's cost; the lower, the better.

        If the noise may be `coloured`, what a first-order autoregression predicts of it is not counted:
        otherwise modes would be fitted to a slow disturbance.
        """
        residuals, counts = self._residuals(basis), np.isfinite(self.samples).sum(axis=0)
        squares = (residuals**2).sum(axis=0) + counts * self.min_noise**2
        if coloured:
            squares *= 1 - ((residuals[1:] * residuals[:-1]).sum(axis=0) / squares).clip(0) ** 2
        misfit = counts @ np.log(squares) / np.log(max(counts.max(), 2))
        return float(misfit) + self._cost(basis) + self._extrapolation_risk(basis)

    def extend(self, basis: Basis, *, max_poles: int, max_states: float, degrees: tuple[int, int]) -> Basis:
        """Return `basis` with the poles, and the degree within `degrees`, that the record supports."""
        # After an impulse, the modes not yet found look like coloured noise.
        growing = partial(self.criterion, coloured=self.inputs is not None)
        while larger := [
            self.refine(each)
            for each in self._larger(basis, degrees[1])
            if each.n_poles <= max_poles and each.order <= max_states and self._has_room(each)
        ]:
            following = min(larger, key=growing)
            refund = (1 - _LENIENCE) * (self._cost(following) - self._cost(basis))
            if growing(following) >= growing(basis) + refund:
                break
            basis = following
        while True:
            smaller = map(self.refine, self._smaller(basis, degrees[0]))
            if (following := min([basis, *smaller], key=self.criterion)) is basis:
                return basis
            basis = following

    def without_weak_harmonics(self, basis: Basis) -> Basis:
        """Return `basis` with only the harmonics that pay their way."""
        for harmonic in reversed(basis.harmonics):
            fewer = replace(basis, harmonics=tuple(m for m in basis.harmonics if m != harmonic))
            basis = min(basis, fewer, key=partial(self.criterion, coloured=False))
        return basis

    def refine(self, basis: Basis, weights: np.ndarray | None = None) -> Basis:
        """Move the poles and the frequency to the nearest least-squares fit, with rows times `weights`."""
        length = len(self.samples)
        start = np.array([*basis.poles, (0.0, basis.frequency)])
        # An undamped pole stays undamped, and a real one real.
        free = np.array([*((d > 0, not is_real(w)) for d, w in basis.poles), (False, False)])
        free[-1, 1] = self.free_frequency and bool(basis.harmonics)
        if not free.any() or free.sum() > self.samples.size:
            return basis
        lowest = np.broadcast_to([1e-6 / length, _SLOWEST_TURN / length], start.shape)[free]
        highest = np.broadcast_to([_FASTEST_DECAY, np.pi - _SLOWEST_TURN / length], start.shape)[free]

        def moved(steps: np.ndarray) -> Basis:
            values = start.copy()
            values[free] = np.abs(start[free] + (steps - _ORIGIN) / length).clip(lowest, highest)
            return replace(
                basis, poles=tuple(map(tuple, values[:-1].tolist())), frequency=float(values[-1, 1])
            )

        scale = np.sqrt((self._residuals(basis, weights) ** 2).mean(axis=0)) + self.min_noise
        steps = leastsq(
            lambda steps: (self._residuals(moved(steps), weights) / scale).ravel(),
            np.full(free.sum(), _ORIGIN),
            full_output=True,  # Or it warns on reaching maxfev.
            ftol=1e-4,
            xtol=1e-14,
            factor=1 / _ORIGIN,
            maxfev=_MOST_ITERATIONS * (free.sum() + 1),
        )[0]
        return moved(steps)

    def _design(self, basis: Basis) -> np.ndarray:
        design = basis.design(len(self.samples), self.inputs)
        if self.inputs is None:
            return design
        delayed = np.lib.stride_tricks.sliding_window_view(np.pad(self.inputs, (self.n_taps, 0)), self.n_taps)
        return np.ascontiguousarray(np.hstack([delayed[1:, ::-1], design]))

    def _residuals(self, basis: Basis, weights: np.ndarray | None = None) -> np.ndarray:
        design, samples = self._design(basis), self.samples
        if weights is not None:
            design, samples = design * weights[:, None], samples * weights[:, None]
        coefficients = weighted_fits(design[None], samples, 1.0, TRANSIENTS[:1])[0][0, 0]
        return np.where(np.isnan(samples), 0, samples - design @ coefficients.T)

    def _cost(self, basis: Basis) -> float:
        n_frequencies = sum(not is_real(w) for _, w in basis.poles) + bool(basis.harmonics)
        n_decays = sum(decay > 0 for decay, _ in basis.poles)
        searched = _FREQUENCY_COST * n_frequencies + _DECAY_COST * n_decays + _RAMP_COST * (basis.degree > 0)
        # Under a cycle or so, a tone is more likely the overshoot of a step.
        tones = [w for decay, w in basis.poles if w and not decay] + [basis.frequency] * bool(basis.harmonics)
        n_slow = sum(w * len(self.samples) < 2 * np.pi * _FEWEST_CYCLES for w in tones)
        return self._n_columns(basis) * self.samples.shape[1] + searched + _FREQUENCY_COST * n_slow

    def _extrapolation_risk(self, basis: Basis) -> float:
        """Return the log of a forecast's variance over the noise's: modes that nearly cancel soon part."""
        if self.inputs is not None:
            return 0.0
        length, own = len(self.samples), replace(basis, modes=())
        past, future = np.split(np.hstack([own.design(2 * length), own.pole_slopes(2 * length, None)]), 2)
        _, values, axes = np.linalg.svd(past[np.isfinite(self.samples).any(axis=1)], full_matrices=False)
        return float(np.log1p(((future @ axes.T / (values + 1e-12)) ** 2).sum() / length))

    def _n_columns(self, basis: Basis) -> int:
        return self.n_taps + basis.design(1, self.inputs).shape[1]

    def _has_room(self, basis: Basis) -> bool:
        count = np.isfinite(self.samples).sum(axis=0).min()
        return bool(_SAMPLES_PER_PARAMETER * (self._n_columns(basis) + basis.n_poles) <= count)

    def _larger(self, basis: Basis, max_degree: int) -> Iterator[Basis]:
        """Yield `basis` with one more polynomial term, with the best real pole, and with the best pair."""
        if basis.degree < max_degree:
            yield replace(basis, degree=basis.degree + 1)
        for candidates in _candidates(len(self.samples)):
            blocks = np.array_split(candidates, len(candidates) * len(self.samples) // _BLOCK_SIZE + 1)
            decay, frequency = candidates[self._gains(basis, blocks).argmax()].tolist()
            yield replace(basis, poles=(*basis.poles, (decay, frequency)))

    def _smaller(self, basis: Basis, min_degree: int) -> Iterator[Basis]:
        """Yield `basis` without a polynomial term, without each pole, and with each oscillation undamped."""
        if basis.degree > min_degree:
            yield replace(basis, degree=basis.degree - 1)
        for j, (decay, frequency) in enumerate(basis.poles):
            others = basis.poles[:j] + basis.poles[j + 1 :]
            yield replace(basis, poles=others)
            if decay and frequency and self.inputs is None:
                yield replace(basis, poles=(*others, (0.0, frequency)))

    def _gains(self, basis: Basis, blocks: list[np.ndarray]) -> np.ndarray:
        """Return the share of the squared residual that each pole of `blocks` would remove."""
        residuals, design = self._residuals(basis), self._design(basis)
        residuals /= np.linalg.norm(residuals, axis=0) + self.min_noise
        seen = np.isfinite(self.samples).any(axis=1)
        span, values, _ = np.linalg.svd(design[seen], full_matrices=False)
        span = span[:, values > 1e-8 * values.max(initial=0)]
        gains = []
        for block in blocks:
            responses = np.exp(np.outer(np.arange(len(seen)), block @ [-1, 1j])).view(float)
            columns = (responses if self.inputs is None else convolve(self.inputs, responses))[seen]
            floor = 1e-10 * (columns**2).sum(axis=0).reshape(-1, 2).sum(axis=1) + np.finfo(float).tiny
            columns -= span @ (span.T @ columns)
            cosines, sines = columns[:, ::2], columns[:, 1::2]
            cosines /= np.sqrt((cosines**2).sum(axis=0) + floor)
            sines -= cosines * (cosines * sines).sum(axis=0)
            sines /= np.sqrt((sines**2).sum(axis=0) + floor)
            gains.append(((residuals[seen].T @ columns) ** 2).sum(axis=0).reshape(-1, 2).sum(axis=1))
        return np.concatenate(gains)


def _candidates(length: int) -> tuple[np.ndarray, np.ndarray]:
    """Return real poles, and pairs, as rows of (decay, frequency). Faster decay needs fewer frequencies."""
    decays = np.geomspace(0.5 / length, 1, 12)
    real: list[Pole] = [(decay, frequency) for decay in decays for frequency in (0, np.pi)]
    steps = [(decay, max(decay, np.pi / (2 * length))) for decay in decays[::2]]
    pairs = [
        (decay, frequency) for decay, step in steps for frequency in np.arange(step, np.pi - step / 2, step)
    ]
    return np.array(real), np.array(pairs)
