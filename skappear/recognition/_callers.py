"""What scikit-learn's own pipelines and searches do not pass on, read from the calls in progress.

They offer no hook. A `Pipeline` drops the columns' names and, with routing off, the keywords of `score`. A
search then gives `sequence` to `fit` alone, and turns any error in `score` into NaN. Each would give a wrong
result in silence.
"""

import inspect
import traceback
from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn import get_config
from sklearn.pipeline import Pipeline

from ..features import CropTransformer, feature_names


def names_in_pipeline(estimator: Any) -> np.ndarray | None:
    """Return the names of the columns with which a `Pipeline` that starts from crops fits `estimator`."""
    steps: list[Any] = []
    for pipeline, arguments in _enclosing_pipelines(estimator, "fit"):
        steps[:0] = [step for _, step in pipeline.steps[:-1]]
        if any(isinstance(part, CropTransformer) for part in pipeline.get_params().values()):
            X = arguments.get("X")
            return None if isinstance(X, Iterator | None) else feature_names(steps, X)
    return None


def sequence_in_pipeline(estimator: Any) -> Any:
    """Return the `sequence` that was given to the `score` of a `Pipeline` which ends in `estimator`."""
    given = (arguments.get("params", {}) for _, arguments in _enclosing_pipelines(estimator, "score"))
    return next((params["sequence"] for params in given if "sequence" in params), None)


def check_search_passes_sequence() -> None:
    """Refuse to be fitted on videos by a search that would then score each row as a still."""
    if not get_config()["enable_metadata_routing"] and any(
        frame.f_code.co_name == "_fit_and_score" for frame, _ in traceback.walk_stack(inspect.currentframe())
    ):
        raise ValueError(
            "This search gives sequence to fit but not to score, so it would score stills. Call "
            "sklearn.set_config(enable_metadata_routing=True) first, and pass it as sequence=. To score "
            "stills, also call the recogniser's set_score_request(sequence=False)."
        )


def _enclosing_pipelines(estimator: Any, method: str) -> Iterator[tuple[Pipeline, Any]]:
    """Yield the pipelines whose `method` calls that of `estimator`, inner first, with their arguments."""
    for frame, _ in traceback.walk_stack(inspect.currentframe()):
        pipeline = frame.f_locals.get("self") if frame.f_code.co_name == method else None
        if isinstance(pipeline, Pipeline) and pipeline[-1] is estimator:
            estimator = pipeline
            yield pipeline, frame.f_locals
