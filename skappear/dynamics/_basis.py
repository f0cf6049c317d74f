"""The parametric part of a model: known modes whose amplitudes are free (DAM 3.2, 6.1)."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import fft
from scipy.linalg import block_diag, pascal, toeplitz

from ._modes import TransferFunction, impulse_responses, realise
from ._realisation import StateSpace, in_parallel

# The rate of decay and the frequency, each a sample: the pole exp(−decay ± i frequency).
Pole = tuple[float, float]


def is_real(frequency: float) -> bool:
    """Whether a pole of this frequency is its own conjugate."""
    return frequency in (0, np.pi)


def convolve(inputs: np.ndarray, responses: np.ndarray) -> np.ndarray:
    """Return the outputs ``(T, n)`` of systems at rest with impulse `responses` ``(T, n)``."""
    length = len(responses)
    size = fft.next_fast_len(2 * length, real=True)
    spectrum = fft.rfft(inputs[:length], size)[:, None] * fft.rfft(responses, size, axis=0)
    return fft.irfft(spectrum, size, axis=0)[:length]


def lower_toeplitz(column: np.ndarray) -> np.ndarray:
    """Return the matrix that convolves with `column`, for a system at rest."""
    return toeplitz(column, np.zeros(len(column)))


def sinusoids(frequencies: np.ndarray, times: np.ndarray) -> np.ndarray:
    """Return the cosines, then the sines, of `frequencies` ``(..., m)`` at `times`: ``(..., n, 2 m)``."""
    phases = times[:, None] * frequencies[..., None, :]
    return np.concatenate([np.cos(phases), np.sin(phases)], axis=-1)


@dataclass(frozen=True)
class Basis:
    """Impulse responses: polynomials, (−1)^t, sinusoids at multiples of one frequency, and other modes.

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
    poles : tuple of (decay, frequency)
        Estimated modes exp(−decay t) cos(frequency t), each with its sine unless the pole is real.
    modes : tuple of (numerator, denominator)
        Known transfer functions, in falling powers of z; both of one length, and the denominator monic.

    References
    ----------
    H. Lim, V. I. Morariu, O. I. Camps and M. Sznaier, "Dynamic Appearance Modeling for Human Tracking", CVPR
    2006, sections 3.2 and 6.1.

    Examples
    --------
    >>> Basis(37, frequency=0.35, harmonics=(1, 2)).responses([0])
    array([[1., 1., 1., 0., 0.]])
    """

    n_samples: int
    degree: int = 0
    frequency: float = 0.0
    harmonics: tuple[float, ...] = ()
    alternating: bool = False
    poles: tuple[Pole, ...] = ()
    modes: tuple[TransferFunction, ...] = ()

    @property
    def n_poles(self) -> int:
        """How many poles are estimated, counting conjugates."""
        return sum(2 - is_real(frequency) for _, frequency in self.poles)

    @property
    def order(self) -> int:
        """How many states it takes."""
        given = sum(len(denominator) - 1 for denominator in {mode[1] for mode in self.modes})
        return self.degree + 1 + self.alternating + 2 * len(self.harmonics) + self.n_poles + given

    @property
    def frequencies(self) -> np.ndarray:
        return self.frequency * np.array(self.harmonics)

    @property
    def _step(self) -> float:
        return 2 / max(self.n_samples - 1, 1)

    def responses(self, times: ArrayLike) -> np.ndarray:
        """Return every response at `times`, as columns.

        Parameters
        ----------
        times : array-like of shape (T,)

        Returns
        -------
        ndarray of shape (T, n)
        """
        times = np.asarray(times, dtype=float)
        columns = np.vander(times * self._step - 1, self.degree + 1, increasing=True)
        if self.alternating:
            columns = np.column_stack([columns, np.cos(np.pi * times)])
        if self.harmonics:
            columns = np.hstack([columns, sinusoids(self.frequencies, times)])
        if self.poles:
            columns = np.hstack([columns, self._pole_responses(times)])
        if self.modes:
            columns = np.hstack([columns, impulse_responses(self.modes, times)])
        return columns

    def _pole_responses(self, times: np.ndarray) -> np.ndarray:
        parts = np.exp(np.outer(times, [complex(-decay, w) for decay, w in self.poles])).view(float)
        return parts.compress([kept for _, w in self.poles for kept in (True, not is_real(w))], axis=1)

    def design(self, length: int, inputs: np.ndarray | None = None) -> np.ndarray:
        """Return Φ for the first `length` samples.

        With known `inputs`, each mode's forced response is followed by each mode's free response and an
        offset, since a window rarely starts at rest or at zero.

        Parameters
        ----------
        length : int
        inputs : ndarray of shape (length,), optional

        Returns
        -------
        ndarray of shape (length, columns)
        """
        responses = self.responses(np.arange(length))
        if inputs is None:
            return responses
        offset = np.ones((length, int(self.degree < 0)))
        return np.hstack([convolve(inputs, responses), responses, offset])

    def frequency_slope(self, times: np.ndarray, coefficients: np.ndarray) -> np.ndarray:
        """Return ∂(Φp)/∂ω0 at `times` for one coordinate's `coefficients`."""
        first = self.degree + 1 + self.alternating
        of_cosines, of_sines = np.split(coefficients[first : first + 2 * len(self.harmonics)], 2)
        quadrature = np.concatenate([of_sines, -of_cosines]) * np.tile(self.harmonics, 2)
        return times * (sinusoids(self.frequencies, times) @ quadrature)

    def pole_slopes(self, length: int, inputs: np.ndarray | None) -> np.ndarray:
        """Return columns that span how `design` changes as the estimated poles move."""
        times = np.arange(length, dtype=float)
        slopes = times[:, None] * self._pole_responses(times)
        return slopes if inputs is None else np.hstack([convolve(inputs, slopes), slopes])

    def state_space(self, coefficients: np.ndarray) -> StateSpace:
        """Return the system whose impulse response is ``responses(t) @ coefficients``.

        Parameters
        ----------
        coefficients : ndarray of shape (n, k)

        Returns
        -------
        StateSpace
        """
        # The responses are the state. Powers advance by the binomial theorem, and sinusoids by rotation.
        powers = np.arange(self.degree + 1)
        binomial = pascal(len(powers), kind="lower") * self._step ** np.subtract.outer(powers, powers)
        cos, sin = np.diag(np.cos(self.frequencies)), np.diag(np.sin(self.frequencies))
        harmonics = np.block([[cos, -sin], [sin, cos]])
        advance = block_diag(binomial, -np.eye(int(self.alternating)), harmonics, *map(_rotation, self.poles))
        size = len(advance)
        first, readout = self.responses([0]).T[:size], coefficients[:size].T
        own = StateSpace(advance, advance @ first, readout, readout @ first)
        return in_parallel([own, *realise(self.modes, coefficients[size:])])


def _rotation(pole: Pole) -> np.ndarray:
    decay, frequency = pole
    cos, sin, size = np.cos(frequency), np.sin(frequency), 2 - is_real(frequency)
    return np.exp(-decay) * np.array([[cos, -sin], [sin, cos]])[:size, :size]
