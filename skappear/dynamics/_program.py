"""The convex program of CF interpolation, which DAM 3.2 cites and does not print.

With g_t = ρ^t h_t, a system of gain K starts with the response h exactly when the lower-triangular Toeplitz
matrix of g has norm at most K. Reversing its rows makes it a symmetric Hankel matrix H(g), so

    minimise K  subject to  KI + H(g) ⪰ 0,  KI − H(g) ⪰ 0,  ‖y − Φp − U diag(ρ^(−t)) g‖ ≤ ε.
"""

import warnings
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ._basis import lower_toeplitz
from ._interior_point import hankel_indices, interior_point

SOLVERS = ("structured", "clarabel", "scs")

_RANK_TOLERANCE = 1e-10
_LONGEST_FOR_CLARABEL = 50
_MOST_SCS_ITERATIONS = 20_000


class SolverError(RuntimeError):
    """The convex program could not be solved."""


@dataclass(frozen=True)
class Interpolation:
    """A solution of the program.

    Attributes
    ----------
    gain : float
        K, which `scaled_response` meets; infinite if a threshold was refuted before anything fitted.
    lower_bound : float
        No smaller gain fits.
    coefficients : ndarray of shape (n,)
        p, the basis's amplitudes.
    scaled_response : ndarray of shape (T,)
        g.
    """

    gain: float
    lower_bound: float
    coefficients: np.ndarray
    scaled_response: np.ndarray


def minimal_gain(
    outputs: ArrayLike,
    design: ArrayLike | None = None,
    *,
    rho: float,
    noise_bound: float,
    norm: float = np.inf,
    inputs: ArrayLike | None = None,
    solver: str = "structured",
    tolerance: float = 1e-3,
    threshold: float | None = None,
) -> Interpolation:
    """Find the residual system of least gain that explains one coordinate.

    Parameters
    ----------
    outputs : array-like of shape (T,)
        y, with NaN where missing.
    design : array-like of shape (T, n), optional
        Φ, the basis's responses to the input.
    rho, noise_bound, norm : float
        ρ, ε, and the noise's norm: ``np.inf`` or 2.
    inputs : array-like of shape (T,), optional
        u; an impulse by default.
    solver : {"structured", "clarabel", "scs"}
        The last two run through cvxpy, which also takes over if the first does not converge.
    tolerance : float
        Relative accuracy of the gain.
    threshold : float, optional
        Stop as soon as the least gain is known to lie on one side of this.

    Returns
    -------
    Interpolation

    References
    ----------
    H. Lim, V. I. Morariu, O. I. Camps and M. Sznaier, "Dynamic Appearance Modeling for Human Tracking", CVPR
    2006, section 3.2.

    Examples
    --------
    >>> round(float(minimal_gain([2.0, 0.0, 0.0], rho=1.1, noise_bound=0.5).gain), 1)
    1.5
    """
    outputs = np.asarray(outputs, dtype=float)
    length, seen = len(outputs), ~np.isnan(outputs)
    columns = np.empty((length, 0)) if design is None else np.asarray(design, dtype=float)
    convolution = np.eye(length) if inputs is None else lower_toeplitz(np.asarray(inputs, dtype=float))
    response = (convolution * float(rho) ** -np.arange(length))[seen]

    # In units of ε, about the least-squares fit and with an orthonormal basis, every problem is scaled alike.
    left, values, right = np.linalg.svd(columns[seen], full_matrices=False)
    kept = values > _RANK_TOLERANCE * values.max(initial=0)
    basis, to_coefficients = left[:, kept], right[kept].T / values[kept]
    fitted = basis.T @ outputs[seen]
    target = (outputs[seen] - basis @ fitted) / noise_bound
    if np.linalg.norm(target, norm) <= 1:
        return Interpolation(0.0, 0.0, to_coefficients @ fitted, np.zeros(length))

    result = None
    if solver == "structured":
        scaled_threshold = None if threshold is None else threshold / noise_bound
        result = interior_point(response, basis, target, norm, tolerance, scaled_threshold)
    solution, least = result or _solve_with_cvxpy(response, basis, target, norm, solver, tolerance)
    scaled_response, amplitudes, (gain,) = np.split(solution * noise_bound, [length, -1])
    lower_bound = max(least * noise_bound, 0.0)
    return Interpolation(float(gain), lower_bound, to_coefficients @ (fitted + amplitudes), scaled_response)


def _solve_with_cvxpy(
    response: np.ndarray, basis: np.ndarray, target: np.ndarray, norm: float, solver: str, tolerance: float
) -> tuple[np.ndarray, float]:
    """Return (g, p, K) in one vector, and a lower bound on the optimum."""
    import cvxpy as cp

    length, model = response.shape[1], np.hstack([response, basis])
    # SCS's tolerances are relative, so it stalls on data that are thousands of times the noise bound.
    unit = np.abs(target).max()
    unknowns, gain = cp.Variable(length + basis.shape[1]), cp.Variable()
    hankel = cp.hstack([unknowns[:length], np.zeros(1)])[hankel_indices(length)]
    misfit = cp.norm(model @ unknowns - target / unit, 2 if norm == 2 else "inf")
    limit = gain * np.eye(length)
    problem = cp.Problem(cp.Minimize(gain), [limit + hankel >> 0, limit - hankel >> 0, misfit <= 1 / unit])
    advice = "Raise the noise bound, bring rho nearer to 1, or shorten the window."
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Solution may be inaccurate")
            # Clarabel is the more accurate, but needs minutes and gigabytes for a long window.
            if solver == "clarabel" or (solver == "structured" and length <= _LONGEST_FOR_CLARABEL):
                problem.solve(solver="CLARABEL")
            else:
                problem.solve(solver="SCS", eps=tolerance / 10, max_iters=_MOST_SCS_ITERATIONS)
    except cp.SolverError as error:
        raise SolverError(f"The CF program could not be solved. {advice}") from error
    if problem.status not in (cp.OPTIMAL, cp.OPTIMAL_INACCURATE):
        raise SolverError(f"The CF program is {problem.status}. {advice}")
    found = unit * np.asarray(unknowns.value)
    # The solver meets the noise bound only to its tolerance; the least correction meets it exactly.
    errors = model @ found - target
    allowed = errors / max(float(np.linalg.norm(errors)), 1) if norm == 2 else errors.clip(-1, 1)
    found -= np.linalg.lstsq(model, errors - allowed, rcond=tolerance / 10)[0]
    reached = np.linalg.norm(lower_toeplitz(found[:length]), 2)
    claimed = unit * float(np.asarray(gain.value))
    if problem.status == cp.OPTIMAL_INACCURATE:
        tolerance *= 10
        if abs(reached - claimed) > tolerance * reached:
            raise SolverError(f"The CF program did not converge. {advice}")
    return np.append(found, reached), claimed * (1 - tolerance)
