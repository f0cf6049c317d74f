"""What the user has said about a system, checked."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .._validation import check_choice, check_positive, is_positive
from ._program import SOLVERS

_CHOICES = {
    "degree": ("auto", 0, 1, 2, None),
    "alternating": (False, True),
    "method": ("two-stage", "joint", "parametric"),
    "noise_norm": ("linf", "l2"),
    "solver": SOLVERS,
}
_POSITIVE = ("frequency", "rho", "gain_bound", "noise_bound", "min_noise", "reduction_tolerance")


@dataclass(frozen=True)
class Settings:
    """The parameters of `CFDynamicsIdentifier` as they stood when it was fitted."""

    harmonics: Sequence[float]
    frequency: float | None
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

    def __post_init__(self) -> None:
        for name, choices in _CHOICES.items():
            check_choice(getattr(self, name), name, choices)
        for name in _POSITIVE:
            if (value := getattr(self, name)) is not None:
                check_positive(value, name)
        if np.ndim(self.harmonics) != 1 or not all(map(is_positive, self.harmonics)):
            raise ValueError(f"harmonics must be a list of positive numbers; got {self.harmonics!r}.")
        if self.frequency is not None and self.frequency >= np.pi:
            raise ValueError(f"frequency is in radians a sample, so below π; got {self.frequency}.")

    @property
    def norm(self) -> float:
        return 2 if self.noise_norm == "l2" else np.inf
