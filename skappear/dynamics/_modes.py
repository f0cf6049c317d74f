"""The user's own modes: the known operators F_j of DAM 3.2, as transfer functions."""

from collections import Counter
from collections.abc import Sequence
from numbers import Complex

import numpy as np

from ._realisation import StateSpace

# Numerator and denominator: of one length, in falling powers of z, the denominator's first being 1.
TransferFunction = tuple[tuple[float, ...], tuple[float, ...]]
Mode = complex | tuple[Sequence[float], Sequence[float]]

_LATEST_TIME = 10_000_000


def as_transfer_functions(modes: Sequence[Mode]) -> tuple[TransferFunction, ...]:
    """Return one transfer function for each free amplitude of `modes`: poles, or (numerator, denominator)."""
    if not np.iterable(modes):
        raise ValueError(f"modes must be a list of poles or (numerator, denominator) pairs; got {modes!r}.")
    poles = Counter(np.array([mode for mode in modes if isinstance(mode, Complex)], complex).tolist())
    # A complex pole brings its conjugate, whether or not that is listed.
    poles = Counter({p.real + 1j * abs(p.imag): max(n, poles[p.conjugate()]) for p, n in poles.items()})
    pairs: list[object] = [mode for mode in modes if not isinstance(mode, Complex)]
    if poles:
        roots = [root for p in poles.elements() for root in ({p, p.conjugate()})]
        denominator = np.poly(roots).real
        pairs += [(numerator, denominator) for numerator in np.eye(len(roots), len(denominator))]
    return tuple(map(_normalised, pairs))


def _normalised(pair: object) -> TransferFunction:
    try:
        numerator, denominator = (np.trim_zeros(np.array(p, float, ndmin=1), "f") for p in pair)  # type: ignore[attr-defined]
        is_causal = numerator.ndim == denominator.ndim == 1 and 0 < len(numerator) <= len(denominator)
    except (TypeError, ValueError):
        is_causal = False
    if not is_causal or not np.isfinite([*numerator, *denominator]).all():
        raise ValueError(
            "Each of modes must be a finite pole, or the (numerator, denominator) of a causal transfer "
            f"function in falling powers of z; got {pair!r}."
        )
    numerator = np.pad(numerator, (len(denominator) - len(numerator), 0))
    return tuple((numerator / denominator[0]).tolist()), tuple((denominator / denominator[0]).tolist())


def impulse_responses(modes: Sequence[TransferFunction], times: np.ndarray) -> np.ndarray:
    """Return each mode's response at `times` as a column: linear between samples, and zero before time 0."""
    from scipy.signal import lfilter  # Slow to import, and needed nowhere else.

    if (last := times.max(initial=0)) > _LATEST_TIME:
        raise ValueError(
            f"Given modes are simulated for at most {_LATEST_TIME:,} samples; got time {last:g}."
        )
    steps = np.arange(int(last) + 2)
    return np.column_stack([np.interp(times, steps, lfilter(*mode, 1.0 * (steps == 0)), 0) for mode in modes])


def realise(modes: Sequence[TransferFunction], amplitudes: np.ndarray) -> list[StateSpace]:
    """Return systems whose sum is `modes` weighted by `amplitudes` ``(n, k)``: one for each denominator."""
    systems = []
    for denominator in dict.fromkeys(mode[1] for mode in modes):
        shared = [j for j, mode in enumerate(modes) if mode[1] == denominator]
        numerators = amplitudes[shared].T @ [modes[j][0] for j in shared]
        order, direct, feedback = len(denominator) - 1, numerators[:, :1], np.array(denominator[1:])
        advance = np.eye(order, k=-1)
        advance[:1] = -feedback
        systems.append(StateSpace(advance, np.eye(order, 1), numerators[:, 1:] - direct * feedback, direct))
    return systems
