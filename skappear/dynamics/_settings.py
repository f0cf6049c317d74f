"""What the user has said about a system, checked."""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral

import numpy as np
from sklearn.utils import check_scalar

from .._validation import check_choice, check_positive, is_positive
from ._modes import Mode
from ._program import SOLVERS

PAPER_HARMONICS = (0.5, 1, 2, 4)

_USUAL_POLES = 8
_CHOICES = {
    "degree": ("auto", 0, 1, 2, None),
    "alternating": (False, True),
    "method": ("two-stage", "joint", "parametric"),
    "noise_norm": ("linf", "l2"),
    "solver": SOLVERS,
}
_POSITIVE = ("rho", "gain_bound", "noise_bound", "min_noise", "reduction_tolerance")


@dataclass(frozen=True)
class Settings:
    """The parameters of `CFDynamicsIdentifier` as they stood when it was fitted."""

    harmonics: Sequence[float]
    frequency: float | str | None
    degree: int | str | None
    alternating: bool
    method: str
    rho: float | None
    gain_bound: float | None
    noise_bound: float | None
    min_noise: float | None
    noise_norm: str
    reduction_tolerance: float | None
    solver: str
    modes: Sequence[Mode] = ()
    max_poles: int | None = None
    order: int | None = None

    def __post_init__(self) -> None:
        for name, choices in _CHOICES.items():
            check_choice(getattr(self, name), name, choices)
        for name in _POSITIVE:
            if (value := getattr(self, name)) is not None:
                check_positive(value, name)
        if np.ndim(self.harmonics) != 1 or not all(map(is_positive, self.harmonics)):
            raise ValueError(f"harmonics must be a list of positive numbers; got {self.harmonics!r}.")
        for name in ("max_poles", "order"):
            if (value := getattr(self, name)) is not None:
                check_scalar(value, name, Integral, min_val=0)
        if self.frequency and not len(self.harmonics):
            raise ValueError("frequency has no effect without harmonics; give harmonics=(1,) for one tone.")
        if self.frequency not in (None, "fft"):
            check_positive(self.frequency, "frequency")
        if self.known_frequency >= np.pi:
            raise ValueError(f"frequency is in radians a sample, so below π; got {self.frequency}.")

    @property
    def known_frequency(self) -> float:
        """ω0 if it was given, or else 0."""
        return 0.0 if self.frequency in (None, "fft") else float(self.frequency)

    @property
    def pole_limit(self) -> int:
        """The most poles to estimate. Whoever names the frequency, or wants none, has chosen the basis."""
        if self.max_poles is not None:
            return self.max_poles
        if self.order is not None:
            return self.order
        return _USUAL_POLES if len(self.harmonics) and not self.frequency else 0

    @property
    def norm(self) -> float:
        return 2 if self.noise_norm == "l2" else np.inf
