"""The named configurations of the one loop. Each imports its parts only when it is asked for."""

from collections.abc import Callable

from ._cf_motion import CFMotion
from ._motion import ConstantVelocity, NoMotion
from ._parts import Motion, Parts


def _default() -> Parts:
    from .dense import ContrastAppearance, DenseSearch

    return Parts(ContrastAppearance(), DenseSearch(), CFMotion(invalidate=False, ramp_only=True))


def _lk(frozen: bool = False) -> Parts:
    from .papers.lk import ManifoldAppearance, SamplingSearch

    return Parts(ManifoldAppearance(frozen=frozen), SamplingSearch(), NoMotion())


def _lk_two_frame() -> Parts:
    from .papers.lk import SamplingSearch, TwoFrameAppearance

    return Parts(TwoFrameAppearance(), SamplingSearch(), NoMotion())


def _dam(motion: Motion, kalman: bool = False) -> Parts:
    from .papers.dam import CondensationSearch, ForecastAppearance, KalmanSearch

    return Parts(ForecastAppearance(), KalmanSearch() if kalman else CondensationSearch(), motion)


CONFIGURATIONS: dict[str, Callable[[], Parts]] = {
    "default": _default,
    "lk": _lk,
    "lk-two-frame": _lk_two_frame,
    "lk-frozen": lambda: _lk(frozen=True),
    "dam": lambda: _dam(CFMotion()),
    "dam-kalman": lambda: _dam(CFMotion(), kalman=True),
    "dam-velocity": lambda: _dam(ConstantVelocity()),
}
