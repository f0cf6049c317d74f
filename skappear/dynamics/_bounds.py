"""Worst-case intervals for future outputs: the third benefit of CF identification in DAM 1.

Weights w with Φᵀw = φ cancel the basis, whatever its amplitudes. Every noise-free output that agrees with
the prior then lies within ε‖w‖ + K‖what w leaves of the residual‖₂ of wᵀy.
"""

import numpy as np

from ._basis import lower_toeplitz

_RIDGE = 1e-13


def impulse_intervals(
    samples: np.ndarray,
    design: np.ndarray,
    times: np.ndarray,
    rho: float,
    gain: np.ndarray,
    noise_bound: np.ndarray,
    norm: float = np.inf,
) -> tuple[np.ndarray, np.ndarray]:
    """Return the centres and radii, each ``(m, k)``, of the outputs at the last m `times`.

    `samples` ``(T, k)`` belong to the first T `times`. `design` is Φ at all of them: ``(T + m, n)``, or
    ``(k, T + m, n)`` if each coordinate has its own. `gain` and `noise_bound` are K and ε, ``(k,)``.
    """
    length = len(samples)
    observed = ~np.isnan(samples.T)
    envelope = (gain[:, None] * rho**-times) ** 2
    trust = observed / (_noise_energy(noise_bound[:, None], length, norm) + envelope[:, :length])
    past, future = design[..., :length, :], design[..., length:, :]
    weighted = (trust / trust.max(axis=1, keepdims=True))[..., None] * past
    gram = past.mT @ weighted + _RIDGE * np.eye(design.shape[-1])
    weights = future @ np.linalg.solve(gram, weighted.mT)
    centres = weights @ np.where(observed, samples.T, 0)[..., None]
    residual = np.sqrt((weights**2 @ envelope[:, :length, None])[..., 0] + envelope[:, length:])
    return centres[..., 0].T, (noise_bound[:, None] * _dual_norm(weights, norm) + residual).T


def driven_intervals(
    samples: np.ndarray,
    design: np.ndarray,
    inputs: np.ndarray,
    rho: float,
    gain: np.ndarray,
    noise_bound: np.ndarray,
    norm: float = np.inf,
) -> tuple[np.ndarray, np.ndarray]:
    """Return what `impulse_intervals` does, for known `inputs` ``(T + m,)``.

    Past and future now share the residual's terms, so the weights cancel as much of it as the noise allows.
    """
    length, size = len(samples), design.shape[1]
    response = lower_toeplitz(inputs) * rho ** -np.arange(len(inputs))
    centres, radii = np.empty((2, len(inputs) - length, samples.shape[1]))
    for k, outputs in enumerate(samples.T):
        seen = np.flatnonzero(~np.isnan(outputs))
        past, future = response[seen], response[length:]
        ridge = _noise_energy(noise_bound[k], length, norm) / gain[k] ** 2 * np.eye(len(seen))
        system = np.block([[past @ past.T + ridge, design[seen]], [design[seen].T, np.zeros((size, size))]])
        weights = np.linalg.lstsq(system, np.vstack([past @ future.T, design[length:].T]))[0][: len(seen)].T
        centres[:, k] = weights @ outputs[seen]
        residual = np.linalg.norm(future - weights @ past, axis=1)
        radii[:, k] = noise_bound[k] * _dual_norm(weights, norm) + gain[k] * residual
    return centres, radii


def _noise_energy(noise_bound: np.ndarray, length: int, norm: float) -> np.ndarray:
    return noise_bound**2 * (1 if norm == 2 else length)


def _dual_norm(weights: np.ndarray, norm: float) -> np.ndarray:
    return np.linalg.norm(weights, axis=-1) if norm == 2 else np.abs(weights).sum(axis=-1)
