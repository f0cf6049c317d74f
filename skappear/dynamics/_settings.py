"""What the user has said about a system, checked."""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real

import numpy as np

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
            if getattr(self, name) not in choices:
                raise ValueError(f"{name} must be one of {choices}; got {getattr(self, name)!r}.")
        for name in _POSITIVE:
            if (value := getattr(self, name)) is not None and not _is_positive(value):
                raise ValueError(f"{name} must be a positive number or None; got {value!r}.")
        if np.ndim(self.harmonics) != 1 or not all(map(_is_positive, self.harmonics)):
            raise ValueError(f"harmonics must be a list of positive numbers; got {self.harmonics!r}.")
        if self.frequency is not None and self.frequency >= np.pi:
            raise ValueError(f"frequency is in radians a sample, so below π; got {self.frequency}.")

    @property
    def norm(self) -> float:
        return 2 if self.noise_norm == "l2" else np.inf


def _is_positive(value: object) -> bool:
    return isinstance(value, Real) and 0 < float(value) < np.inf
