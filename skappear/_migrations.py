"""Every change to what a model file holds: from each format version's states to the next one's."""

from collections.abc import Callable
from typing import Any

State = dict[str, Any]


def migrate(name: str, state: State, version: int) -> State:
    """Return the `state` of an object of the class `name`, from a file of `version`, as it is kept today."""
    for (since, migrated), step in sorted(_STEPS.items()):
        if migrated == name and version < since:
            state = step(state)
    return state


def _view_kind(state: State) -> State:
    """Version 1 knew a recipe's columns by their number of cells."""
    kind = {24: "texture-1", 19: "pixels-1"}.get(state["n_cells"])
    return {key: value for key, value in state.items() if key != "n_cells"} | {"kind": kind}


def _no_embedder(state: State) -> State:
    """Version 1 had texture alone."""
    return (
        state
        | {"embedder": None}
        | ({"prior_": state["recognizer_"].prior_} if "recognizer_" in state else {})
    )


def _frozen_steps(state: State) -> State:
    """Version 1 left every fitted step as it was, which a pipeline must now be told."""
    *steps, last = state["steps"]
    return state | {"steps": [*_frozen(steps), last]} if hasattr(last[1], "n_features_in_") else state


def _frozen(steps: list[tuple[str, Any]]) -> list[tuple[str, Any]]:
    from sklearn.frozen import FrozenEstimator

    for _, step in steps:
        for members in {"steps", "transformer_list"} & set(getattr(step, "__dict__", ())):
            setattr(step, members, _frozen(getattr(step, members)))
    return [(name, FrozenEstimator(step) if hasattr(step, "partial_fit") else step) for name, step in steps]


# By the first version that has the new state, and the class.
_STEPS: dict[tuple[int, str], Callable[[State], State]] = {
    (2, "FaceIdentifier"): _no_embedder,
    (2, "StreamingPipeline"): _frozen_steps,
    (2, "View"): _view_kind,
}
