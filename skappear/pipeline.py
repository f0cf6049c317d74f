"""A scikit-learn pipeline that also learns and recognises a frame at a time."""

import copy
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

from sklearn import get_config
from sklearn.base import BaseEstimator, OneToOneFeatureMixin
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import FeatureUnion, Pipeline, make_pipeline
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted, has_fit_parameter

from .features import feature_names
from .recognition import IdentityStream
from .results import Identity


def _last_step_has(method: str) -> Any:
    return available_if(lambda pipeline: hasattr(pipeline.steps[-1][1], method))


class StreamingPipeline(Pipeline):
    """A `Pipeline` with the `partial_fit`, `forget` and `stream` of its last step.

    It tells a recogniser what its columns are. With metadata routing off, keywords such as `sequence` reach
    the last step in `fit` and `score` too. `make_streaming_pipeline` makes one, and has an example.

    Parameters
    ----------
    steps : list of (name, estimator)
    """

    def fit(self, X: Any, y: Any = None, **params: Any) -> Self:
        """Fit every step afresh.

        Parameters
        ----------
        X : array-like
            What the first step takes, such as crops.
        y : array-like of shape (n,), optional
        **params
            For the last step, or as ``step__name`` for another.

        Returns
        -------
        self
        """
        X = list(X) if isinstance(X, Iterator) else X
        params = self._declaration(X) | params
        if not get_config()["enable_metadata_routing"]:
            last = self.steps[-1][0]
            params = {key if "__" in key else f"{last}__{key}": value for key, value in params.items()}
        return super().fit(X, y, **params)

    @_last_step_has("score")
    def score(self, X: Any, y: Any = None, sample_weight: Any = None, **params: Any) -> float:
        """Return the last step's score.

        Parameters
        ----------
        X, y, sample_weight
            As in `Pipeline.score`.
        **params
            For the last step, such as `sequence`.

        Returns
        -------
        float
        """
        if get_config()["enable_metadata_routing"] or not params:
            return super().score(X, y, sample_weight, **params)
        for step in self._transformers():
            X = step.transform(X)
        return self.steps[-1][1].score(X, y, sample_weight=sample_weight, **params)

    @_last_step_has("partial_fit")
    def partial_fit(self, X: Any, y: Any = None, **params: Any) -> Self:
        """Pass `X` through the transformers, and have the last step learn from it with `params`.

        A scaler learns too, even within a union or a pipeline. A transformer with no `partial_fit` is fitted
        on the first call's `X`, if it needs to be, and then stays as it is.

        Parameters
        ----------
        X, y
            As in `fit`.
        **params
            For the last step.

        Returns
        -------
        self

        Raises
        ------
        ValueError
            For any other step with `partial_fit`, such as `IncrementalPCA`: its columns would change their
            meaning under what the last step has learned. Fit it first, and wrap it in `FrozenEstimator`.
        """
        X = list(X) if isinstance(X, Iterator) else X
        params = self._declaration(X) | params
        # Copies, so that a refused call leaves no transformer fitted to its `X`.
        before = {id(step): copy.deepcopy(step) for step in self._transformers() if _will_learn(step, X)}
        try:
            for step in self._transformers():
                if id(step) in before:
                    _teach(step, X, y)
                X = step.transform(X)
            self.steps[-1][1].partial_fit(X, y, **params)
        except BaseException:
            self.steps[:] = [(name, before.get(id(step), step)) for name, step in self.steps]
            raise
        return self

    @_last_step_has("forget")
    def forget(self, name: object) -> Self:
        """Remove a person from the last step.

        Parameters
        ----------
        name : label

        Returns
        -------
        self
        """
        self.steps[-1][1].forget(name)
        return self

    @_last_step_has("stream")
    def stream(self) -> "CropStream":
        """Return a stream whose ``update(crop)`` gives the `Identity` in one video, frame by frame.

        Returns
        -------
        CropStream
        """
        return CropStream(self._transformers(), self.steps[-1][1].stream())

    def _transformers(self) -> list[Any]:
        return [step for _, step in self.steps[:-1] if step not in (None, "passthrough")]

    def _declaration(self, X: Any) -> dict[str, Any]:
        """The names are known only once the transformers are fitted, so the last step gets a function."""
        if not (self._transformers() and has_fit_parameter(self.steps[-1][1], "feature_names")):
            return {}
        return {"feature_names": lambda: feature_names(self._transformers(), X)}


@dataclass
class CropStream:
    """An `IdentityStream` behind a pipeline's transformers."""

    transformers: list[Any]
    stream: IdentityStream

    def update(self, crop: Any, time: float | None = None) -> Identity:
        """Return who is in the video, given its next frame.

        Parameters
        ----------
        crop : image
        time : float, optional
            In seconds.

        Returns
        -------
        Identity
        """
        X = [crop]
        for transformer in self.transformers:
            X = transformer.transform(X)
        return self.stream.update(X, time)


def make_streaming_pipeline(*steps: BaseEstimator) -> StreamingPipeline:
    """Return `steps` as `make_pipeline` does, with `partial_fit`, `forget` and `stream` added.

    Parameters
    ----------
    *steps : estimators
        Transformers, then a last step such as `ManifoldRecognizer`.

    Returns
    -------
    StreamingPipeline

    Examples
    --------
    >>> from skappear import AppearanceFeatures, ManifoldRecognizer
    >>> from skappear.datasets import make_faces
    >>> faces = make_faces(n_people=2, n_frames=20, n_sessions=1)
    >>> model = make_streaming_pipeline(AppearanceFeatures(), ManifoldRecognizer(prior="face"))
    >>> model.partial_fit(faces.images, faces.subject).stream().update(faces.images[-1]).label
    1
    """
    return StreamingPipeline(make_pipeline(*steps).steps)


def _will_learn(step: Any, X: Any) -> bool:
    """Whether `step` or a part of it is to learn from `X` in a stream. Refuse any that cannot, safely."""
    if isinstance(step, FrozenEstimator):
        return False
    if isinstance(step, Pipeline | FeatureUnion):
        return sum(_will_learn(part, X) for part in _parts(step)) > 0
    if hasattr(step, "partial_fit") and isinstance(step, OneToOneFeatureMixin):
        return True
    parameters = step.get_params().values() if isinstance(step, BaseEstimator) else ()
    if any(hasattr(each, "partial_fit") for each in (step, *parameters)):
        raise _refusal(step, "would change its columns as it learns")
    try:
        check_is_fitted(step)
    except NotFittedError:
        if len(X) < 2:
            raise _refusal(step, "would be fitted on one row") from None
        return True
    return False


def _teach(step: Any, X: Any, y: Any) -> None:
    if not isinstance(step, Pipeline | FeatureUnion):
        getattr(step, "partial_fit", step.fit)(X, y)
        return
    for part in _parts(step):
        if _will_learn(part, X):
            _teach(part, X, y)
        X = part.transform(X) if isinstance(step, Pipeline) else X


def _parts(step: Pipeline | FeatureUnion) -> list[Any]:
    named = step.steps if isinstance(step, Pipeline) else step.transformer_list
    return [part for _, part in named if not isinstance(part, str | None)]


def _refusal(step: Any, problem: str) -> ValueError:
    return ValueError(
        f"In a stream, {type(step).__name__} {problem}. Fit it beforehand on varied rows, and wrap it in "
        "sklearn.frozen.FrozenEstimator."
    )
