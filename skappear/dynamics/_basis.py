"""The parametric part of a model: known modes whose amplitudes are free (DAM 3.2, 6.1)."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import block_diag, pascal, toeplitz

from ._realisation import StateSpace


def lower_toeplitz(column: np.ndarray) -> np.ndarray:
    """Return the matrix that convolves with `column`, for a system at rest."""
    return toeplitz(column, np.zeros(len(column)))


def sinusoids(frequencies: np.ndarray, times: np.ndarray) -> np.ndarray:
    """Return the cosines, then the sines, of `frequencies` ``(..., m)`` at `times`: ``(..., n, 2 m)``."""
    phases = times[:, None] * frequencies[..., None, :]
    return np.concatenate([np.cos(phases), np.sin(phases)], axis=-1)


@dataclass(frozen=True)
class Basis:
    """Impulse responses: polynomials, optionally (−1)^t, and sinusoids at multiples of one frequency.

    Attributes
    ----------
    n_samples : int
        Length of the window, which the polynomials' variable crosses from −1 to 1.
    degree : int
        Of the polynomials; −1 for none.
    frequency : float
        ω0, in radians a sample.
    harmonics : tuple of float
        Multiples of ω0.
    alternating : bool
        Whether to include z/(z + 1), the paper's first term as printed.
    """

    n_samples: int
    degree: int = 0
    frequency: float = 0.0
    harmonics: tuple[float, ...] = ()
    alternating: bool = False

    @property
    def frequencies(self) -> np.ndarray:
        return self.frequency * np.array(self.harmonics)

    @property
    def _step(self) -> float:
        return 2 / max(self.n_samples - 1, 1)

    def responses(self, times: ArrayLike) -> np.ndarray:
        """Return every response at `times`, as columns."""
        times = np.asarray(times, dtype=float)
        columns = np.vander(times * self._step - 1, self.degree + 1, increasing=True)
        if self.alternating:
            columns = np.column_stack([columns, np.cos(np.pi * times)])
        if self.harmonics:
            columns = np.hstack([columns, sinusoids(self.frequencies, times)])
        return columns

    def design(self, length: int, inputs: np.ndarray | None = None) -> np.ndarray:
        """Return Φ for the first `length` samples.

        With known `inputs`, each mode's forced response is followed by each mode's free response and an
        offset, since a window rarely starts at rest or at zero.
        """
        responses = self.responses(np.arange(length))
        if inputs is None:
            return responses
        offset = np.ones((length, int(self.degree < 0)))
        return np.hstack([lower_toeplitz(inputs[:length]) @ responses, responses, offset])

    def frequency_slope(self, times: np.ndarray, coefficients: np.ndarray) -> np.ndarray:
        """Return ∂(Φp)/∂ω0 at `times` for one coordinate's `coefficients`."""
        of_cosines, of_sines = np.split(coefficients[-2 * len(self.harmonics) :], 2)
        quadrature = np.concatenate([of_sines, -of_cosines]) * np.tile(self.harmonics, 2)
        return times * (sinusoids(self.frequencies, times) @ quadrature)

    def state_space(self, coefficients: np.ndarray) -> StateSpace:
        """Return the system whose impulse response is ``responses(t) @ coefficients``."""
        # The responses are the state. Powers advance by the binomial theorem, and sinusoids by rotation.
        powers = np.arange(self.degree + 1)
        binomial = pascal(len(powers), kind="lower") * self._step ** np.subtract.outer(powers, powers)
        cos, sin = np.diag(np.cos(self.frequencies)), np.diag(np.sin(self.frequencies))
        advance = block_diag(binomial, -np.eye(int(self.alternating)), np.block([[cos, -sin], [sin, cos]]))
        first, readout = self.responses([0]).T, coefficients[: len(advance)].T
        return StateSpace(advance, advance @ first, readout, readout @ first)
