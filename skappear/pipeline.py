"""A scikit-learn pipeline that also learns and recognises a frame at a time."""

import copy
from dataclasses import dataclass
from typing import Any, Self

from sklearn import get_config
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from .recognition import IdentityStream
from .results import Identity


def _last_step_has(method: str) -> Any:
    return available_if(lambda pipeline: hasattr(pipeline.steps[-1][1], method))


class StreamingPipeline(Pipeline):
    """A `Pipeline` with the `partial_fit`, `forget` and `stream` of its last step.

    With metadata routing off, keywords such as `sequence` reach the last step in `fit` and `score` too.
    """

    def fit(self, X: Any, y: Any = None, **params: Any) -> Self:
        """Fit every step afresh."""
        if not get_config()["enable_metadata_routing"]:
            last = self.steps[-1][0]
            params = {key if "__" in key else f"{last}__{key}": value for key, value in params.items()}
        return super().fit(X, y, **params)

    @_last_step_has("score")
    def score(self, X: Any, y: Any = None, sample_weight: Any = None, **params: Any) -> float:
        """Return the last step's score. Without routing, a plain `Pipeline` would drop `params` silently."""
        if get_config()["enable_metadata_routing"] or not params:
            return super().score(X, y, sample_weight, **params)
        for step in self._transformers():
            X = step.transform(X)
        return self.steps[-1][1].score(X, y, sample_weight=sample_weight, **params)

    @_last_step_has("partial_fit")
    def partial_fit(self, X: Any, y: Any = None, **params: Any) -> Self:
        """Pass `X` through the transformers, and have the last step learn from it with `params`.

        A transformer that needs fitting is fitted on the first call's `X` and then stays as it is: were it
        to move, what the last step has learned would no longer match its input.
        """
        # Copies, so that a refused call leaves no transformer fitted to its `X`.
        unfitted = {id(step): copy.deepcopy(step) for step in self._transformers() if not _is_ready(step)}
        try:
            for step in self._transformers():
                X = step.fit_transform(X, y) if id(step) in unfitted else step.transform(X)
            self.steps[-1][1].partial_fit(X, y, **params)
        except BaseException:
            self.steps[:] = [(name, unfitted.get(id(step), step)) for name, step in self.steps]
            raise
        return self

    @_last_step_has("forget")
    def forget(self, name: object) -> Self:
        """Remove a person from the last step."""
        self.steps[-1][1].forget(name)
        return self

    @_last_step_has("stream")
    def stream(self) -> "CropStream":
        """Return a stream whose ``update(crop)`` gives the `Identity` in one video, frame by frame."""
        return CropStream(self._transformers(), self.steps[-1][1].stream())

    def _transformers(self) -> list[Any]:
        return [step for _, step in self.steps[:-1] if step not in (None, "passthrough")]


@dataclass
class CropStream:
    """An `IdentityStream` behind a pipeline's transformers."""

    transformers: list[Any]
    stream: IdentityStream

    def update(self, crop: Any, time: float | None = None) -> Identity:
        """Return who is in the video, given its next crop and optionally that frame's `time` in seconds."""
        X = [crop]
        for transformer in self.transformers:
            X = transformer.transform(X)
        return self.stream.update(X, time)


def make_streaming_pipeline(*steps: BaseEstimator) -> StreamingPipeline:
    """Return `steps` as `make_pipeline` does, with `partial_fit`, `forget` and `stream` added."""
    return StreamingPipeline(make_pipeline(*steps).steps)


def _is_ready(transformer: BaseEstimator) -> bool:
    try:
        check_is_fitted(transformer)
    except NotFittedError:
        return False
    return True
