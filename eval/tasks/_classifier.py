"""Any scikit-learn classifier, enrolled on crops and asked about them."""

from collections.abc import Callable, Iterator
from typing import Any, Self

import numpy as np
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils import get_tags

from skappear import AppearanceFeatures, OnlinePoseManifold, PosePrior
from skappear.features import feature_names
from skappear.recognition import fit_face_prior

from .._task import accepts
from ._splits import Crops


class CropClassifier:
    """A classifier, or a pipeline that ends in one, as its features and its last step.

    A first step whose tags admit 3-D input gets the crops; any other gets their pixels in a row.
    Given `generic` people, a last step with ``prior="face"`` gets a prior fitted on them instead.
    """

    def __init__(self, model: Any, generic: Crops | None) -> None:
        *steps, self.classifier = model if isinstance(model, Pipeline) else [model]
        self.steps = [step for step in steps if step not in (None, "passthrough")]
        if not _takes_crops([*self.steps, self.classifier][0]):
            self.steps.insert(0, FunctionTransformer(_flatten))
        if generic is not None and getattr(self.classifier, "prior", None) == "face":
            self.classifier.prior = self._fit_prior(generic)

    def enrol(self, crops: Crops) -> Self:
        """Forget everyone, and learn the people in `crops`."""
        metadata = {"sequence": crops.sequence} if accepts(self.classifier.fit, "sequence") else {}
        rows = self._fit_features(crops)
        if accepts(self.classifier.fit, "feature_names"):
            metadata["feature_names"] = feature_names(self.steps, crops.images)
        self.classifier.fit(rows, crops.subject, **metadata)
        return self

    def judge(
        self, images: np.ndarray, *sequences: np.ndarray | None
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield the names and their probabilities (NaN if it has none) for each way of grouping `images`.

        None judges each image alone. A classifier that takes no `sequence` gets its running mean evidence.
        """
        rows, classifier = self._features(images), self.classifier
        has_probabilities = hasattr(classifier, "predict_proba")
        is_temporal = accepts(classifier.predict, "sequence")
        evidence = np.empty(0) if is_temporal else _evidence(classifier, rows)
        for sequence in sequences:
            if is_temporal:
                names = classifier.predict(rows, sequence=sequence)
                support = classifier.predict_proba(rows, sequence=sequence) if has_probabilities else evidence
            else:
                support = evidence if sequence is None else _running_mean(evidence, sequence)
                names = classifier.classes_[support.argmax(axis=1)]
            yield names, support.max(axis=1) if has_probabilities else np.full(len(names), np.nan)

    def live(self) -> Callable[[np.ndarray], Any]:
        """Return the call for one crop at a time: a new stream's `update`, or else `predict`."""
        if not hasattr(self.classifier, "stream"):
            return lambda crop: self.classifier.predict(self._features(crop[None]))
        stream = self.classifier.stream()
        return lambda crop: stream.update(self._features(crop[None])[0])

    def _features(self, rows: np.ndarray) -> np.ndarray:
        for step in self.steps:
            rows = step.transform(rows)
        return rows

    def _fit_features(self, crops: Crops) -> np.ndarray:
        rows = crops.images
        for step in self.steps:
            rows = step.fit_transform(rows, crops.subject)
        return rows

    def _fit_prior(self, generic: Crops) -> PosePrior:
        if generic.pose is not None and [type(step) for step in self.steps] == [AppearanceFeatures]:
            return fit_face_prior(self.steps[0], generic.images, generic.pose, generic.subject)
        # Without mirror images, which have no stored embedding and no known pose.
        rows = self._fit_features(generic)
        return OnlinePoseManifold().fit(rows, generic.pose, subject=generic.subject).to_prior()


def _takes_crops(step: Any) -> bool:
    if members := getattr(step, "steps", None) or getattr(step, "transformer_list", None):
        return _takes_crops(members[0][1])
    return hasattr(step, "__sklearn_tags__") and get_tags(step).input_tags.three_d_array


def _flatten(images: np.ndarray) -> np.ndarray:
    return images.reshape(len(images), -1) / 255


def _evidence(classifier: Any, rows: np.ndarray) -> np.ndarray:
    """Return ``(n, classes)`` scores, by the most telling method that `classifier` has."""
    if hasattr(classifier, "predict_proba"):
        return classifier.predict_proba(rows)
    if hasattr(classifier, "decision_function"):
        scores = classifier.decision_function(rows)
        return scores if scores.ndim == 2 else np.column_stack([-scores, scores])
    return classifier.predict(rows)[:, None] == classifier.classes_


def clips_of(sequence: np.ndarray) -> list[np.ndarray]:
    """Return the rows of each run of equal ids."""
    return np.split(np.arange(len(sequence)), np.flatnonzero(sequence[1:] != sequence[:-1]) + 1)


def _running_mean(evidence: np.ndarray, sequence: np.ndarray) -> np.ndarray:
    return np.vstack(
        [evidence[rows].cumsum(axis=0) / np.arange(1, len(rows) + 1)[:, None] for rows in clips_of(sequence)]
    )
