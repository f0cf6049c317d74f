"""From the first terms of an impulse response to a state-space system (DAM equations 2 and 3)."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import block_diag, solve_discrete_lyapunov

# Hankel singular values below this share of the largest are rounding error.
_NEGLIGIBLE = 1e-7


class StateSpace(NamedTuple):
    """The system x' = A x + B u, y = C x + D u, with one input. All four are 2-D."""

    A: np.ndarray
    B: np.ndarray
    C: np.ndarray
    D: np.ndarray

    @property
    def order(self) -> int:
        return len(self.A)

    @property
    def poles(self) -> np.ndarray:
        return np.linalg.eigvals(self.A)

    def impulse_response(self, length: int) -> np.ndarray:
        """Return D, CB, CAB, ... as ``(length, outputs)``."""
        states = np.empty((max(length - 1, 0), self.order))
        state = self.B[:, 0]
        for row in states:
            row[:] = state
            state = self.A @ state
        return np.vstack([self.D.T, states @ self.C.T])[:length]

    def damped(self, rho: float) -> "StateSpace":
        """Return the system whose impulse response is this one's times ρ^(−t)."""
        return StateSpace(self.A / rho, self.B, self.C / rho, self.D)


def add_per_output(shared: StateSpace, each: list[StateSpace]) -> StateSpace:
    """Return `shared` with one single-output system added, in parallel, to each of its outputs."""
    a, b, c, d = zip(*each, strict=True)
    return StateSpace(
        block_diag(shared.A, *a),
        np.vstack([shared.B, *b]),
        np.hstack([shared.C, block_diag(*c)]),
        shared.D + np.vstack(d),
    )


def schur_parameters(response: np.ndarray, gain: float) -> np.ndarray:
    """Return the reflection coefficients γ of `response` / `gain`, by the Schur recursion."""
    a, b = response / gain, np.eye(1, len(response))[0]
    parameters = np.empty(len(response))
    for j in range(len(response)):
        parameters[j] = gamma = a[0] / b[0]
        if not abs(gamma) < 1:
            raise ValueError(f"No system of gain below {gain:g} starts with this response; raise the gain.")
        a, b = (a - gamma * b)[1:], (b - gamma * a)[:-1]
    return parameters


def central_interpolant(response: np.ndarray, gain: float) -> StateSpace:
    """Return the system of order T − 1 that starts with `response` and whose H∞ norm is below `gain`.

    Of all such systems it is the central one: every later Schur parameter is zero.
    """
    parameters = schur_parameters(response, gain)
    lattice = np.eye(len(response))
    for j, gamma in enumerate(parameters[:-1]):
        sine = np.sqrt(1 - gamma**2)
        lattice[:, j : j + 2] = lattice[:, j : j + 2] @ [[gamma, sine], [sine, -gamma]]
    lattice[:, -1] *= parameters[-1]
    return StateSpace(lattice[1:, 1:], lattice[1:, :1], gain * lattice[:1, 1:], gain * lattice[:1, :1])


def balanced_truncation(system: StateSpace, tolerance: float) -> tuple[StateSpace, float]:
    """Return the least balanced part of a stable `system` within `tolerance` in H∞, and its error bound."""
    if system.order == 0:
        return system, 0.0
    reach, observe = _gramian_root(system.A, system.B), _gramian_root(system.A.T, system.C.T)
    left, values, right = np.linalg.svd(observe.T @ reach)
    errors = np.append(2 * np.cumsum(values[::-1])[::-1], 0.0)
    order = min(np.count_nonzero(errors > tolerance), np.count_nonzero(values > _NEGLIGIBLE * values[0]))
    scale = values[:order] ** -0.5
    lift, project = reach @ right[:order].T * scale, (observe @ left[:, :order] * scale).T
    reduced = StateSpace(project @ system.A @ lift, project @ system.B, system.C @ lift, system.D)
    return reduced, float(errors[order])


def _gramian_root(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    # The Gramian can be singular, which rules out Cholesky.
    values, vectors = np.linalg.eigh(solve_discrete_lyapunov(a, b @ b.T))
    return vectors * np.sqrt(np.maximum(values, 0))
