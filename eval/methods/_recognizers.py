"""Our recogniser's pipeline, and the usual baselines, which score a person by their nearest crop."""

from collections.abc import Sequence
from functools import cache
from typing import Any, Self

import cv2
import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.metrics import euclidean_distances
from sklearn.pipeline import Pipeline, make_union
from sklearn.utils import Tags

from skappear import AppearanceFeatures, ManifoldRecognizer, make_streaming_pipeline
from skappear.geometry import to_grey

from .._optional import require_contrib


def manifold_recognizer(recipe: str | None = "default", embedding: Any = None, **parameters: Any) -> Pipeline:
    """Return `ManifoldRecognizer` with `parameters`, behind a feature `recipe`, an `embedding` or both."""
    features = AppearanceFeatures() if recipe == "default" else recipe and AppearanceFeatures(recipe)
    first = make_union(features, embedding) if features and embedding else features or embedding
    return make_streaming_pipeline(first, ManifoldRecognizer(**parameters))


class _TakesImages(BaseEstimator):
    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = True
        return tags


class _FixedFeatures(TransformerMixin, _TakesImages):
    def fit(self, X: np.ndarray, y: object = None) -> Self:
        return self

    def __sklearn_is_fitted__(self) -> bool:
        return True


class EqualizedPixels(_FixedFeatures):
    """Grey crops, shrunk to `side` pixels square and histogram-equalised."""

    def __init__(self, side: int = 32) -> None:
        self.side = side

    def transform(self, X: np.ndarray) -> np.ndarray:
        small = (cv2.resize(to_grey(x), (self.side, self.side), interpolation=cv2.INTER_AREA) for x in X)
        return np.array([cv2.equalizeHist(image).ravel() for image in small]) / 255


class StoredEmbedding(_FixedFeatures):
    """Stands in for a network: looks each crop up among the `images` of ``.npz`` files, for its `column`."""

    def __init__(self, files: Sequence[str], column: str = "dlib") -> None:
        self.files = files
        self.column = column

    def transform(self, X: np.ndarray) -> np.ndarray:
        table = _embeddings(tuple(self.files), self.column)
        try:
            return np.array([table[crop.tobytes()] for crop in X])
        except KeyError:
            raise ValueError(
                f"No {self.column} embedding is stored for these crops: they are new or altered."
            ) from None


@cache
def _embeddings(files: tuple[str, ...], column: str) -> dict[bytes, np.ndarray]:
    table: dict[bytes, np.ndarray] = {}
    for file in files:
        with np.load(file) as data:
            table |= zip(
                map(np.ndarray.tobytes, data["images"]), data[column].astype(np.float32), strict=True
            )
    return table


class NearestPerson(ClassifierMixin, BaseEstimator):
    """Nearest neighbour, whose `decision_function` is minus each person's nearest distance."""

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        self.classes_, self.owners_ = np.unique(y, return_inverse=True)
        self._learn(X)
        return self

    def decision_function(self, X: np.ndarray) -> np.ndarray:
        distances = self._distances(X)
        return -np.column_stack(
            [distances[:, self.owners_ == k].min(axis=1) for k in range(len(self.classes_))]
        )

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.classes_[self.owners_[self._distances(X).argmin(axis=1)]]

    def _learn(self, X: np.ndarray) -> None:
        self.gallery_ = X

    def _distances(self, X: np.ndarray) -> np.ndarray:
        return euclidean_distances(X, self.gallery_)


class Eigenfaces(NearestPerson):
    """Nearest neighbour among at most `n_components` principal components."""

    def __init__(self, n_components: int = 50) -> None:
        self.n_components = n_components

    def _learn(self, X: np.ndarray) -> None:
        self.axes_ = self._find_axes(X)
        self.gallery_ = X @ self.axes_

    def _distances(self, X: np.ndarray) -> np.ndarray:
        return super()._distances(X @ self.axes_)

    def _find_axes(self, X: np.ndarray) -> np.ndarray:
        return _principal_axes(X, self.n_components)


class Fisherfaces(Eigenfaces):
    """Nearest neighbour on the discriminant axes within at most `n_components` principal components."""

    def _find_axes(self, X: np.ndarray) -> np.ndarray:
        axes = _principal_axes(X, min(self.n_components, len(X) - len(self.classes_)))
        return axes @ LinearDiscriminantAnalysis().fit(X @ axes, self.owners_).scalings_


def _principal_axes(X: np.ndarray, n_components: int) -> np.ndarray:
    return PCA(min(n_components, *X.shape), svd_solver="full").fit(X).components_.T


class LBPH(_TakesImages, NearestPerson):
    """OpenCV's local binary pattern histograms, at their defaults."""

    def __init__(self) -> None:
        require_contrib("face.LBPHFaceRecognizer_create")

    def _learn(self, X: np.ndarray) -> None:
        # Each crop is its own label, so that OpenCV reports every distance.
        self._model = cv2.face.LBPHFaceRecognizer_create()  # type: ignore[attr-defined]
        self._model.train([to_grey(crop) for crop in X], np.arange(len(X)))

    def _distances(self, X: np.ndarray) -> np.ndarray:
        rows = []
        for crop in X:
            collector = cv2.face.StandardCollector_create()  # type: ignore[attr-defined]
            self._model.predict_collect(to_grey(crop), collector)
            rows.append([distance for _, distance in collector.getResults(False)])
        return np.array(rows)
