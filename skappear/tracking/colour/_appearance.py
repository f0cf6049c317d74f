"""A cheap appearance model and its search, for following many targets at once.

A small colour template, compared pixel by pixel as in DAM section 6.1, says where the target is and
whether it is in front. Striped colour histograms, which hardly change with pose, say who it is.
"""

import math

import numpy as np
from sklearn.base import BaseEstimator

from ...geometry import crop, to_bgr
from .._parts import Appearance, Match, Prediction, Scene, Setup
from .._peaks import cheapest_peak
from ._kernels import blend, describe, slide

_COLUMNS, _ROWS = 14, 25
_FLANK = _COLUMNS // 2
# Time constants of learning.
_TEMPLATE_SECONDS = 0.3
_WEIGHT_SECONDS = 1.0
# The similarity expected of a target's next frame, until it is measured.
_FIRST_SIMILARITY = 0.8
# The share of its usual similarity at which a target counts as half visible.
_HALF_VISIBLE = 0.62
# The search reaches this many standard errors, and at least this many cells.
_SEARCH_REACH, _MIN_MARGIN = 2.5, 4
# The log-likelihood of a perfect match over a window with nothing in common.
_LIKELIHOOD_RANGE = 25.0


def colour_signature(image: np.ndarray, window: np.ndarray) -> np.ndarray:
    """Return a unit vector for `window`. The dot product of two is near 0.8 for one person, 0.5 for two."""
    return describe(_patch(image, window, _FLANK, 0), _FLANK)[0]


class ColourAppearance(BaseEstimator):
    """A colour template whose cells are weighted by how unlike the background they are."""

    pose = None

    def start(self, scene: Scene, window: np.ndarray, setup: Setup) -> None:
        patch = _patch(scene.image, window, _FLANK, 0)
        self.weights = describe(patch, _FLANK)[1]
        self.template = patch[:, _FLANK:-_FLANK].astype(np.float32)
        self._usual, self._n_views, self._step = _FIRST_SIMILARITY, 1, 1 / setup.frame_rate

    def score(self, scene: Scene, windows: np.ndarray) -> np.ndarray:
        similarities = [self.similarity(scene, window) for window in windows]
        return _LIKELIHOOD_RANGE * np.array(similarities)

    def confidence(self, scene: Scene, window: np.ndarray) -> float:
        return self.to_confidence(self.similarity(scene, window))

    def learn(self, scene: Scene, window: np.ndarray) -> None:
        patch = _patch(scene.image, window, _FLANK, 0)
        weights = describe(patch, _FLANK)[1]
        self._n_views += 1
        quickly, steadily = self._rate(_TEMPLATE_SECONDS), self._rate(_WEIGHT_SECONDS)
        similarity = blend(patch, weights, self.template, self.weights, quickly, steadily)
        self._usual += steadily * (similarity - self._usual)

    def similarity(self, scene: Scene, window: np.ndarray, within: np.ndarray | None = None) -> float:
        """Return the mean colour similarity, 0 to 1, of `window`, or of its part `within` another window."""
        weights = self.weights
        if within is not None:
            weights, part = np.zeros_like(weights), _cells(window, within)
            weights[part] = self.weights[part]
        return float(slide(_patch(scene.image, window, 0, 0), self.template, weights)[0, 0])

    def share_within(self, window: np.ndarray, other: np.ndarray) -> float:
        """Return the share of the target at `window` that lies within the window `other`."""
        return float(self.weights[_cells(window, other)].sum() / self.weights.sum())

    def to_confidence(self, similarity: float) -> float:
        """Turn a similarity into a confidence, by how alike this target's frames usually are."""
        margin = (similarity / max(self._usual, 0.1) - _HALF_VISIBLE) / (1 - _HALF_VISIBLE)
        return min(max((1 + margin) / 2, 0.0), 1.0)

    def _rate(self, seconds: float) -> float:
        return max(1 - math.exp(-self._step / seconds), 1 / self._n_views)


class ColourSearch(BaseEstimator):
    """Tries every shift of a `ColourAppearance` near the prediction, at one size."""

    def start(self, scene: Scene, window: np.ndarray, setup: Setup) -> None:
        pass

    def find(self, scene: Scene, appearance: Appearance, prediction: Prediction) -> Match:
        if not isinstance(appearance, ColourAppearance):
            raise TypeError(f"ColourSearch needs a ColourAppearance; got {type(appearance).__name__}.")
        window = prediction.window.copy()
        cell_width, cell_height = window[2] / _COLUMNS, window[3] / _ROWS
        across, down = prediction.spread / cell_width, prediction.spread / cell_height
        margin_across = min(max(round(_SEARCH_REACH * across), _MIN_MARGIN), _COLUMNS)
        margin_down = min(max(round(_SEARCH_REACH * down), _MIN_MARGIN), _COLUMNS // 2)
        patch = _patch(scene.image, window, margin_across, margin_down)
        similarities = slide(patch, appearance.template, appearance.weights)
        right, below, similarity = cheapest_peak(similarities, across, down)
        window[0] += right * cell_width
        window[1] += below * cell_height
        return Match(window, appearance.to_confidence(similarity))


def _patch(image: np.ndarray, window: np.ndarray, across: int, down: int) -> np.ndarray:
    """Return the window's cells, with a margin of more cells on each side."""
    x, y, w, h, _ = window.tolist()
    columns, rows = _COLUMNS + 2 * across, _ROWS + 2 * down
    return to_bgr(
        crop(image, (x, y, w * columns / _COLUMNS, h * rows / _ROWS, 0.0), (columns, rows), max_samples=2)
    )


def _cells(window: np.ndarray, other: np.ndarray) -> tuple[slice, ...]:
    """Return the rows and columns of the cells of `window` that lie within `other`."""
    (x, y, w, h, _), (u, v, width, height, _) = window.tolist(), other.tolist()
    return tuple(
        slice(*(max(round((0.5 + (offset + side * span) / size) * n), 0) for side in (-0.5, 0.5)))
        for offset, size, span, n in ((v - y, h, height, _ROWS), (u - x, w, width, _COLUMNS))
    )
