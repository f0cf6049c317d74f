"""``skappear models``."""

from ._common import say


def models() -> None:
    """List the networks' weights, download the missing ones, and say where they are."""
    from ..networks import WEIGHTS, MissingWeightsError, fetch

    n_missing = 0
    for name, weights in WEIGHTS.items():
        try:
            place = str(fetch(name))
        except (MissingWeightsError, ValueError) as error:
            say(str(error))
            place, n_missing = "missing", n_missing + 1
        print(f"{name:<20}{weights.job:<26}{weights.licence:<12}{place}")
    if n_missing:
        raise MissingWeightsError(f"{n_missing} of the {len(WEIGHTS)} files are missing.")
