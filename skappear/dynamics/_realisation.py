"""From the first terms of an impulse response to a state-space system (DAM equations 2 and 3)."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import block_diag, solve_discrete_lyapunov

# Hankel singular values below this share of the largest are rounding error.
_NEGLIGIBLE = 1e-7
_TAIL = 8  # orders of a response within which it has died away
_MOST_MEASURED = 20  # states


class StateSpace(NamedTuple):
    """The system x' = A x + B u, y = C x + D u, with one input.

    Attributes
    ----------
    A, B, C, D : ndarray of shape (n, n), (n, 1), (k, n) and (k, 1)

    Examples
    --------
    >>> StateSpace(*np.reshape([0.5, 1, 1, 0], (4, 1, 1))).impulse_response(4).ravel()
    array([0.  , 1.  , 0.5 , 0.25])
    """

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
        """Return D, CB, CAB, and so on.

        Parameters
        ----------
        length : int

        Returns
        -------
        ndarray of shape (length, k)
        """
        states = np.empty((max(length - 1, 0), self.order))
        state = self.B[:, 0]
        for row in states:
            row[:] = state
            state = self.A @ state
        return np.vstack([self.D.T, states @ self.C.T])[:length]

    def damped(self, rho: float) -> "StateSpace":
        """Return the system whose impulse response is this one's times ρ^(−t).

        Parameters
        ----------
        rho : float

        Returns
        -------
        StateSpace
        """
        return StateSpace(self.A / rho, self.B, self.C / rho, self.D)


def in_parallel(systems: list[StateSpace]) -> StateSpace:
    """Return the system whose outputs are the sum of those of `systems`."""
    a, b, c, d = zip(*systems, strict=True)
    return StateSpace(block_diag(*a), np.vstack(b), np.hstack(c), np.sum(d, axis=0))


def stacked(systems: list[StateSpace]) -> StateSpace:
    """Return the system whose outputs are those of `systems`, one after another."""
    a, b, c, d = zip(*systems, strict=True)
    return StateSpace(block_diag(*a), np.vstack(b), block_diag(*c), np.vstack(d))


def schur_parameters(response: np.ndarray, gain: float) -> np.ndarray:
    """Return the reflection coefficients γ of `response` / `gain`, by the Schur recursion.

    Parameters
    ----------
    response : ndarray of shape (T,)
    gain : float

    Returns
    -------
    ndarray of shape (T,)
    """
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

    Parameters
    ----------
    response : ndarray of shape (T,)
    gain : float

    Returns
    -------
    StateSpace
    """
    parameters = schur_parameters(response, gain)
    lattice = np.eye(len(response))
    for j, gamma in enumerate(parameters[:-1]):
        sine = np.sqrt(1 - gamma**2)
        lattice[:, j : j + 2] = lattice[:, j : j + 2] @ [[gamma, sine], [sine, -gamma]]
    lattice[:, -1] *= parameters[-1]
    return StateSpace(lattice[1:, 1:], lattice[1:, :1], gain * lattice[:1, 1:], gain * lattice[:1, :1])


def balanced_truncation(
    system: StateSpace, tolerance: float = 0.0, max_order: int | None = None
) -> tuple[StateSpace, float]:
    """Reduce a stable system by balanced truncation.

    Parameters
    ----------
    system : StateSpace
    tolerance : float
        The fewest states are kept that leave an error within this, in H∞.
    max_order : int, optional
        No more are kept, whatever the error.

    Returns
    -------
    reduced : StateSpace
    error : float
        A bound on the H∞ norm of the difference.
    """
    if system.order == 0:
        return system, 0.0
    reach, observe = _gramian_root(system.A, system.B), _gramian_root(system.A.T, system.C.T)
    left, values, right = np.linalg.svd(observe.T @ reach)
    errors = np.append(2 * np.cumsum(values[::-1])[::-1], 0.0)
    order = int(min((errors > tolerance).sum(), (values > _NEGLIGIBLE * values[0]).sum()))
    order = order if max_order is None else min(order, max_order)
    scale = values[:order] ** -0.5
    lift, project = reach @ right[:order].T * scale, (observe @ left[:, :order] * scale).T
    reduced = StateSpace(project @ system.A @ lift, project @ system.B, system.C @ lift, system.D)
    return reduced, float(errors[order])


def fewest_states(system: StateSpace, tolerance: float, max_order: int | None) -> StateSpace:
    """Return a balanced truncation whose measured error is within `tolerance`.

    The usual bound adds up every discarded singular value, which for noise is many times the true error.
    """
    a, b, c, d = reduced = balanced_truncation(system, tolerance, max_order)[0]
    if tolerance:
        length = _TAIL * (system.order + _TAIL)
        response = system.impulse_response(length)
        for order in range(min(reduced.order, _MOST_MEASURED)):
            fewer = StateSpace(a[:order, :order], b[:order], c[:, :order], d)
            error = np.fft.rfft(response - fewer.impulse_response(length), _TAIL * length, axis=0)
            if np.linalg.norm(error, axis=1).max() <= tolerance:
                return fewer
    return reduced


def _gramian_root(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    # The Gramian can be singular, which rules out Cholesky.
    values, vectors = np.linalg.eigh(solve_discrete_lyapunov(a, b @ b.T))
    return vectors * np.sqrt(np.maximum(values, 0))
