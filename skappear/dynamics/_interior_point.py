"""A primal-dual interior-point method that exploits the CF program's Hankel structure.

The Newton matrix is a 2-D convolution of the two cones' matrices, so an iteration costs O(T³) where a
general solver's costs O(T⁶). The unknown x is (g, p, K); S± = KI ± H(g) and their duals Z± are stacked
``(2, T, T)``; the noise constraint has slacks s and multipliers λ.
"""

from typing import NamedTuple

import numpy as np
from scipy import fft
from scipy.linalg import lapack

_MAX_ITERATIONS = 60
_TO_BOUNDARY = 0.95  # the share of the longest step that is taken
_BACKTRACK = 0.9
_FIRST_SLACK = 0.1
_SHORTEST_STEP = 1e-8
_DUAL_TOLERANCE = 1e-4
_SMALLEST_GAIN = 1e-3  # in units of ε; below it the tolerance is absolute
_SIGNS = np.array([1.0, -1.0])[:, None, None]


class _Point(NamedTuple):
    """An iterate, or a direction from one."""

    x: np.ndarray
    cones: np.ndarray
    slacks: np.ndarray
    duals: np.ndarray
    multipliers: np.ndarray

    @property
    def gap(self) -> float:
        return float(np.vdot(self.cones, self.duals) + self.slacks @ self.multipliers)


def hankel_indices(length: int) -> np.ndarray:
    """Return the indices that make H(g) from g with a zero appended."""
    lags = length - 1 - np.add.outer(np.arange(length), np.arange(length))
    return np.where(lags < 0, length, lags)


def interior_point(
    response: np.ndarray,
    basis: np.ndarray,
    target: np.ndarray,
    norm: float,
    tolerance: float,
    threshold: float | None,
) -> tuple[np.ndarray, float] | None:
    """Minimise K subject to ``‖response @ g + basis @ p − target‖ ≤ 1``, for an orthonormal `basis`.

    Returns x and a lower bound on the optimum, or None if the method fails. With a `threshold`, it stops once
    the optimum is known to lie on one side of that; K is infinite if it has found no feasible point by then.
    """
    program = _Program(response, basis, target, norm)
    try:
        unknowns, least = _ridge_start(response, basis, target, norm, threshold or np.inf)
        if threshold is not None and least > threshold:
            return np.append(unknowns, np.inf), least
        point = program.start(unknowns)
        for _ in range(_MAX_ITERATIONS):
            slacks = program.slacks(point.x)
            gain = point.x[-1] if slacks.min() >= 0 else np.inf
            least = point.x[-1] - point._replace(slacks=slacks).gap
            settled = threshold is not None and not least <= threshold <= gain
            if (settled or gain - least <= tolerance * max(least, _SMALLEST_GAIN)) and program.certifies(
                point
            ):
                return np.append(point.x[:-1], gain), least
            point = program.iterate(point)
    except np.linalg.LinAlgError:
        pass
    return None


def _ridge_start(
    response: np.ndarray, basis: np.ndarray, target: np.ndarray, norm: float, limit: float
) -> tuple[np.ndarray, float]:
    """Return a small (g, p) well inside the noise bound, and a lower bound on K; stop if that passes `limit`.

    An exact fit would be simpler, but can be huge for a known input. If none fits, a box starts from zero.
    """
    remainder = response - basis @ (basis.T @ response)
    gram, moment = remainder.T @ remainder, remainder.T @ target
    for ridge in (gram.diagonal().max() or 1) * np.logspace(0, -12, 13):
        scaled = lapack.dpotrs(_cholesky(gram + ridge * np.eye(len(gram))), moment)[0]
        misfit = target - remainder @ scaled
        # Along the misfit, what noise cannot explain must come from g, and ‖g‖₂ ≤ K.
        unexplained = misfit @ target - np.linalg.norm(misfit, 2 if norm == 2 else 1)
        least = float(unexplained / max(np.linalg.norm(misfit @ remainder), np.finfo(float).eps))
        if least > limit or np.linalg.norm(misfit, norm) < 1 - _FIRST_SLACK:
            return np.concatenate([scaled, -basis.T @ (response @ scaled)]), least
    if norm == 2:
        raise np.linalg.LinAlgError("No feasible start.")
    return np.zeros(len(gram) + basis.shape[1]), 0.0


class _Program:
    def __init__(self, response: np.ndarray, basis: np.ndarray, target: np.ndarray, norm: float) -> None:
        self.length = response.shape[1]
        self.model = np.hstack([response, basis, np.zeros((len(target), 1))])
        self.target = target
        self.is_ball = norm == 2
        # The ball's curvature, or the box's constant Jacobian.
        self.fixed = self.model.T @ self.model if self.is_ball else np.vstack([self.model, -self.model])
        self.indices = hankel_indices(self.length)
        self.identity = np.eye(self.length)

    def start(self, unknowns: np.ndarray) -> _Point:
        x = np.append(unknowns, 0.0)
        x[-1] = 1.5 * np.abs(np.linalg.eigvalsh(self._cones(x)[0])).max() + 1
        slacks, share = self.slacks(x).clip(_FIRST_SLACK), 1 / (2 * self.length)
        duals = np.stack([self.identity, self.identity]) * share
        return _Point(x, self._cones(x), slacks, duals, np.full(len(slacks), x[-1] * share))

    def certifies(self, point: _Point) -> bool:
        """Whether the gap is a certificate. In the box it always is: every step keeps the duals feasible."""
        if not self.is_ball:
            return True
        residual = self._stationarity(point.duals, point.multipliers, self._jacobian(point.x))
        return bool(np.abs(residual).max() < _DUAL_TOLERANCE)

    def iterate(self, point: _Point) -> _Point:
        """Take one of Mehrotra's predictor-corrector steps."""
        inverses = np.stack([_inverse(cone) for cone in point.cones])
        jacobian = self._jacobian(point.x)
        factor = _cholesky(self._newton_matrix(point, inverses, jacobian))

        # Zero unless the start lay outside the box; each step then takes a share of it away.
        violation = self.slacks(point.x) - point.slacks
        pull = point.multipliers * violation / point.slacks

        def direction(cone_goal: np.ndarray, slack_goal: np.ndarray) -> _Point:
            x = lapack.dpotrs(factor, self._stationarity(cone_goal, slack_goal - pull, jacobian))[0]
            cones, slacks = self._cones(x), violation - jacobian @ x
            duals = cone_goal - point.duals @ cones @ inverses
            multipliers = slack_goal - point.multipliers * (1 + slacks / point.slacks)
            return _Point(x, cones, slacks, (duals + duals.mT) / 2 - point.duals, multipliers)

        guess = direction(np.zeros_like(inverses), np.zeros_like(point.slacks))
        gap = point.gap
        centre = (
            (self._advance(point, guess, 1.0).gap / gap) ** 2 * gap / (2 * self.length + len(point.slacks))
        )
        corrected = direction(
            (centre * self.identity - guess.duals @ guess.cones) @ inverses,
            (centre - guess.multipliers * guess.slacks) / point.slacks,
        )
        return self._advance(point, corrected, _TO_BOUNDARY)

    def _cones(self, x: np.ndarray) -> np.ndarray:
        return _SIGNS * np.append(x[: self.length], 0.0)[self.indices] + x[-1] * self.identity

    def slacks(self, x: np.ndarray) -> np.ndarray:
        misfit = self.model @ x - self.target
        return np.array([1 - misfit @ misfit]) / 2 if self.is_ball else 1 - np.concatenate([misfit, -misfit])

    def _jacobian(self, x: np.ndarray) -> np.ndarray:
        """Return G, the derivative of −s."""
        return ((self.model @ x - self.target) @ self.model)[None] if self.is_ball else self.fixed

    def _adjoint(self, pair: np.ndarray) -> np.ndarray:
        """Return the gradient in x of the inner product of `pair` with S±."""
        gradient = np.zeros(self.model.shape[1])
        gradient[: self.length] = np.bincount(self.indices.ravel(), (pair[0] - pair[1]).ravel())[
            : self.length
        ]
        gradient[-1] = pair[0].trace() + pair[1].trace()
        return gradient

    def _stationarity(self, duals: np.ndarray, multipliers: np.ndarray, jacobian: np.ndarray) -> np.ndarray:
        residual = self._adjoint(duals) - multipliers @ jacobian
        residual[-1] -= 1
        return residual

    def _newton_matrix(self, point: _Point, inverses: np.ndarray, jacobian: np.ndarray) -> np.ndarray:
        matrix = jacobian.T * (point.multipliers / point.slacks) @ jacobian
        if self.is_ball:
            matrix += point.multipliers[0] * self.fixed
        matrix[: self.length, : self.length] += _convolve(point.duals, inverses)[::-1, ::-1]
        matrix[-1] = matrix[:, -1] = self._adjoint(point.duals @ inverses)
        matrix.flat[:: len(matrix) + 1] *= 1 + 1e-13
        return matrix

    def _advance(self, point: _Point, move: _Point, share: float) -> _Point:
        """Go `share` of the way to the boundary along `move`, and no further than all of it."""
        primal = share * _longest_step(point.cones, move.cones, point.slacks, move.slacks, 1 / share)
        dual = share * _longest_step(point.duals, move.duals, point.multipliers, move.multipliers, 1 / share)
        if self.is_ball:
            primal = dual = min(primal, dual)
            while self.slacks(point.x + primal * move.x)[0] < point.slacks[0] / 5:
                primal = dual = primal * _BACKTRACK
        x = point.x + primal * move.x
        duals, multipliers = point.duals + dual * move.duals, point.multipliers + dual * move.multipliers
        slacks = self.slacks(x) if self.is_ball else point.slacks + primal * move.slacks
        return _Point(x, point.cones + primal * move.cones, slacks, duals, multipliers)


def _longest_step(
    matrices: np.ndarray, changes: np.ndarray, values: np.ndarray, moves: np.ndarray, limit: float
) -> float:
    """Return nearly the longest step, up to `limit`, that keeps `matrices` and `values` positive."""
    step = 1 / max(-(moves / values).min(), 1 / limit)
    # A few trial factorisations cost a tenth of the eigenvalue problem that gives the exact step.
    for matrix, change in zip(matrices, changes, strict=True):
        while lapack.dpotrf((matrix + step * change).T, lower=True, clean=False, overwrite_a=True)[1]:
            step *= _BACKTRACK
            if step < _SHORTEST_STEP:
                raise np.linalg.LinAlgError("No progress.")
    return step


def _convolve(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Return the leading T x T corner of the summed 2-D convolutions of two stacks of matrices."""
    length = first.shape[-1]
    size = fft.next_fast_len(2 * length - 1, real=True)
    # One axis at a time, so that rows of padding are never transformed.
    spectra = fft.fft(fft.rfft(np.concatenate([first, second]), size), size, axis=1)
    product = spectra[0] * spectra[2] + spectra[1] * spectra[3]
    return fft.irfft(fft.ifft(product, axis=0)[:length], size)[:, :length]


def _cholesky(matrix: np.ndarray) -> np.ndarray:
    factor, failed = lapack.dpotrf(matrix.T)
    if failed:
        raise np.linalg.LinAlgError("Not positive definite.")
    return factor


def _inverse(matrix: np.ndarray) -> np.ndarray:
    root = lapack.dtrtri(_cholesky(matrix))[0]
    return root @ root.T
