"""The named configurations of the one loop. Each imports its parts only when it is asked for."""

from collections.abc import Callable

from ._motion import CFMotion, NoMotion
from ._parts import Parts


def _default() -> Parts:
    from ._dense import ContrastAppearance, DenseSearch

    return Parts(ContrastAppearance(), DenseSearch(), CFMotion())


def _lk(frozen: bool = False) -> Parts:
    from ._lk import ManifoldAppearance, SamplingSearch

    return Parts(ManifoldAppearance(frozen=frozen), SamplingSearch(), NoMotion())


def _lk_two_frame() -> Parts:
    from ._lk import SamplingSearch, TwoFrameAppearance

    return Parts(TwoFrameAppearance(), SamplingSearch(), NoMotion())


CONFIGURATIONS: dict[str, Callable[[], Parts]] = {
    "default": _default,
    "lk": _lk,
    "lk-two-frame": _lk_two_frame,
    "lk-frozen": lambda: _lk(frozen=True),
}
