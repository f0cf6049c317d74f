"""Robust identification of dynamics by Carathéodory-Fejér interpolation (DAM 3.2 and 4)."""

from ._basis import Basis
from ._identifier import CFDynamicsIdentifier
from ._parametric import ParametricFit, fit_parametric, fit_ramp
from ._program import Interpolation, SolverError, minimal_gain
from ._realisation import StateSpace, balanced_truncation, central_interpolant, schur_parameters

__all__ = [
    "Basis",
    "CFDynamicsIdentifier",
    "Interpolation",
    "ParametricFit",
    "SolverError",
    "StateSpace",
    "balanced_truncation",
    "central_interpolant",
    "fit_parametric",
    "fit_ramp",
    "minimal_gain",
    "schur_parameters",
]
