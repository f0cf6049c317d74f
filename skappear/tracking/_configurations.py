"""The named configurations of the one loop. Each imports its parts only when it is asked for."""

from collections.abc import Callable

from ._motion import CFMotion
from ._parts import Parts


def _default() -> Parts:
    from ._dense import ContrastAppearance, DenseSearch

    return Parts(ContrastAppearance(), DenseSearch(), CFMotion())


CONFIGURATIONS: dict[str, Callable[[], Parts]] = {
    "default": _default,
}
