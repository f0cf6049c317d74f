"""From the user's settings to a basis and its least-squares fit."""

from dataclasses import replace
from functools import partial

import numpy as np

from ._basis import Basis
from ._driven import fit_driven, tap_counts
from ._modes import as_transfer_functions
from ._parametric import ParametricFit, default_rho, fit_parametric
from ._poles import PoleSearch
from ._selection import choose_basis, fft_frequency
from ._settings import PAPER_HARMONICS, Settings

# Poles are sought beside this many free terms of a known input's response, which cover a dead time.
_DELAYS = (1, 2, 3, 4, 6, 8, 12, 16)
_PATIENCE = 3  # delays tried in vain, after one with poles has won
# The paper's harmonics stand unless free poles beat them by this much of the criterion.
_HARMONICS_FAVOUR = 1.0


def first_stage(
    samples: np.ndarray, inputs: np.ndarray | None, settings: Settings
) -> tuple[ParametricFit, np.ndarray | None]:
    """Return the fit to `samples` ``(T, k)`` and, for known `inputs`, the residual's impulse response."""
    rho = float(settings.rho or default_rho(len(samples)))
    wanted = _wanted(len(samples), inputs is not None, settings)
    if settings.frequency == "fft":
        wanted = replace(wanted, frequency=fft_frequency(samples))
    basis = choose_basis(samples, wanted, rho, try_ramp=settings.degree == "auto" and inputs is None)
    # The solver needs some noise, even in exact data.
    spread, size = np.nanstd(samples, axis=0), np.nanmax(np.abs(samples), axis=0)
    min_noise = np.maximum(1e-6 * spread, 1e-9 * np.where(size > 0, size, 1)).clip(settings.min_noise)
    search = PoleSearch(samples, min_noise, inputs, free_frequency=not settings.frequency)
    if inputs is None:
        if settings.pole_limit or settings.order is not None:
            basis = _with_poles(search, basis, settings)
        return fit_parametric(samples, basis, rho, min_noise), None
    basis, max_taps = _with_driven_poles(search, basis, settings)
    return fit_driven(samples, basis, settings.rho, inputs, min_noise, max_taps)


def _wanted(length: int, is_driven: bool, settings: Settings) -> Basis:
    harmonics = tuple(sorted({float(m) for m in settings.harmonics}))
    if is_driven and not settings.known_frequency:
        if settings.frequency or harmonics not in ((), PAPER_HARMONICS):
            raise ValueError("With a known input, harmonics need a frequency: give one, or leave them out.")
        harmonics = ()
    degree = (None if is_driven else 0) if settings.degree == "auto" else settings.degree
    basis = Basis(
        length,
        -1 if degree is None else int(degree),
        settings.known_frequency,
        harmonics,
        bool(settings.alternating),
        modes=as_transfer_functions(settings.modes),
    )
    if basis.modes and not np.abs(basis.responses(np.arange(length))).max() < 1e100:
        raise ValueError(f"One of modes overflows within {length} samples; its poles are those of z, not s.")
    return basis


def _required(basis: Basis, settings: Settings, min_degree: int) -> Basis:
    """Return the part of `basis` that the user asked for, which must fit within their order."""
    basis = replace(
        basis,
        degree=min_degree if settings.degree == "auto" else basis.degree,
        harmonics=basis.harmonics if settings.frequency else (),
    )
    if settings.order is not None and basis.order > settings.order:
        raise ValueError(
            f"order is {settings.order}, but the degree, harmonics and modes given take {basis.order} states."
        )
    return basis


def _with_poles(search: PoleSearch, harmonic: Basis, settings: Settings) -> Basis:
    """Return the better of `harmonic` and of a basis without its sinusoids, each with the poles it needs."""
    max_states = np.inf if settings.order is None else settings.order
    least = 0 if settings.order is None else -1
    degrees = (least, 1) if settings.degree == "auto" else (harmonic.degree,) * 2
    extend = partial(search.extend, max_poles=settings.pole_limit, max_states=max_states, degrees=degrees)
    start = _required(harmonic, settings, least)
    best = extend(start)
    if start.degree < 0 < degrees[1] and start.order < max_states:
        # One term at a time, a slow pole might be taken for the level of a step.
        best = min(best, extend(replace(start, degree=0)), key=search.criterion)
    strong = search.without_weak_harmonics(harmonic)
    if settings.frequency or not strong.harmonics or strong.order > max_states:
        return best
    extended = extend(strong)
    if search.criterion(best) < search.criterion(extended) - _HARMONICS_FAVOUR:
        return best
    # Weak harmonics are left out only for a fair comparison: they are part of the prior.
    is_unchanged = not extended.poles and extended.degree == harmonic.degree
    return harmonic if is_unchanged and settings.order is None else extended


def _with_driven_poles(search: PoleSearch, basis: Basis, settings: Settings) -> tuple[Basis, int]:
    """Return `basis` with the plant's poles, if they describe it more briefly, and the most terms to add."""
    _required(basis, settings, -1)
    length, width = search.samples.shape
    # Each term after the first takes a state for each output.
    most = length if settings.order is None else (settings.order - basis.order) // width + 1
    counts = tap_counts(search.samples, most)
    best = min(replace(search, n_taps=n_taps).criterion(basis) for n_taps in counts)
    chosen, n_in_vain = (basis, most), 0
    for n_taps in (n for n in _DELAYS if settings.pole_limit and n <= counts[-1]):
        delayed = replace(search, n_taps=n_taps)
        max_states = np.inf if settings.order is None else settings.order - (n_taps - 1) * width
        found = delayed.extend(
            basis, max_poles=settings.pole_limit, max_states=max_states, degrees=(basis.degree,) * 2
        )
        if found.poles and (score := delayed.criterion(found)) < best:
            best, chosen, n_in_vain = score, (found, n_taps), 0
        elif chosen[0].poles and (n_in_vain := n_in_vain + 1) == _PATIENCE:
            break
    return chosen
