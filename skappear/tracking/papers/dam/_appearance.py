"""The appearance of DAM section 5: a template forecast from the gait, compared by colour."""

from dataclasses import dataclass

import cv2
import numpy as np
from scipy.ndimage import gaussian_filter
from sklearn.base import BaseEstimator, clone

from ...._kernel import kernel
from ....appearance import DynamicAppearanceModel
from ....geometry import crop, to_bgr
from ..._parts import Scene, Setup
from ._figures import FIGURE_SIZE, Figure, FigureCutter

_LEARNING_FRAMES = (12, 90)
_WORST_PIXEL = -1.5  # log-likelihood ratio; any pixel may be covered or wrongly forecast
_FINENESS = 1.5  # of the region's pixels, relative to the template's
_LARGEST_REGION = 400  # pixels a side
_LEAST_SILHOUETTE = 0.1  # fainter pixels are not compared
_FIRST_MATCH = 0.5  # the share of a view's match with itself that is expected of the next views


@dataclass(eq=False, repr=False)
class ForecastAppearance(BaseEstimator):
    """Expects the image that a `DynamicAppearanceModel` forecasts for each frame.

    Each pixel under the forecast silhouette scores the likelihood of its colour under the template, against
    its frequency in the surroundings. The target is occluded when the score falls far below its usual value.

    Parameters
    ----------
    model : a `DynamicAppearanceModel` to use instead of the usual one. Its fitted copy is `model_`.
    forecast : False keeps the adaptive template that stands in until the model is fitted, as a baseline.
    keep_learning : False fixes the model once it has seen a whole window, as the paper does.
    adaptation_rate : the share of each view that the adaptive template takes in.
    learning_time : seconds that the usual model, the background and the usual score look back on.
    frames_per_fit : views collected between two fits of the model.
    colour_noise : the standard deviations of a pixel's Y, Cr and Cb about the template's.
    n_independent_pixels : how many pixels a window counts as, since neighbours err together.
    surroundings : the side of the region whose colours are the rival hypothesis, in window sizes.
    occlusion_threshold : the share of the usual score below which the target is occluded.
    learning_threshold : the confidence below which it may be partly covered, and is not learned.
    recovery_time : seconds that it takes to come wholly clear, after an absence at least as long.
    """

    model: DynamicAppearanceModel | None = None
    forecast: bool = True
    keep_learning: bool = True
    adaptation_rate: float = 0.15
    learning_time: float = 1.5
    frames_per_fit: int = 4
    colour_noise: tuple[float, float, float] = (16.0, 7.0, 7.0)
    n_independent_pixels: float = 20.0
    surroundings: float = 3.5
    occlusion_threshold: float = 0.45
    learning_threshold: float = 0.7
    recovery_time: float = 0.4

    pose = None

    def start(self, scene: Scene, window: np.ndarray, setup: Setup) -> None:
        frames = int(np.clip(self.learning_time * setup.frame_rate, *_LEARNING_FRAMES))
        self.model_ = DynamicAppearanceModel(window=frames) if self.model is None else clone(self.model)
        self._cutter = FigureCutter(scene, frames)
        self._start, self._frame_rate, self._last_index = scene.time, setup.frame_rate, -1
        self._unlearned: dict[int, np.ndarray] = {}
        across, down = (np.linspace(-1, 1, n) for n in FIGURE_SIZE)
        oval = np.clip(2 * (1 - (across / 0.85) ** 2 - down[:, None] ** 4 / 1.2), 0, 1)
        self._first_view = Figure(to_bgr(crop(scene.image, window, FIGURE_SIZE)), oval)
        self._expected: tuple[float, Figure] | None = None
        self._last_seen = self._clear_from = scene.time
        self._usual, self._n_seen = _FIRST_MATCH * self._evidence(scene, window), 1

    def figure(self, time: float) -> Figure:
        """Return the target as it should look at `time`, hidden or not."""
        if not hasattr(self.model_, "codes_"):
            return self._first_view
        if self._expected is None or self._expected[0] != time:
            image = self.model_.predict([(time - self._start) * self._frame_rate])[0]
            self._expected = time, Figure.decode(image)
        return self._expected[1]

    def score(self, scene: Scene, windows: np.ndarray) -> np.ndarray:
        # A larger window holds more evidence; unrewarded, windows would shrink into the target.
        sizes = np.sqrt(windows[:, 2] * windows[:, 3])
        return self.n_independent_pixels * self._log_ratios(scene, windows) * sizes / np.median(sizes)

    def confidence(self, scene: Scene, window: np.ndarray) -> float:
        share = self._evidence(scene, window) / self._usual
        return float(np.interp(share, [0, self.occlusion_threshold, 1], [0, 0.5, 1]))

    def learn(self, scene: Scene, window: np.ndarray) -> None:
        if scene.time - self._last_seen > self.recovery_time + 1 / self._frame_rate:
            self._clear_from = scene.time + self.recovery_time
        self._last_seen = scene.time
        is_clear = self.confidence(scene, window) >= self.learning_threshold
        self._n_seen += 1
        rate = min(max(1 / self._n_seen, 1 / (self.learning_time * self._frame_rate)), 1)
        self._usual += rate * (self._evidence(scene, window) - self._usual)
        index = round((scene.time - self._start) * self._frame_rate)
        if not is_clear or scene.time < self._clear_from or index <= self._last_index:
            return
        self._last_index = index
        is_full = hasattr(self.model_, "codes_") and len(self.model_.codes_) >= self.model_.window_
        if self.forecast and (self.keep_learning or not is_full):
            self._unlearned |= self._cutter.add(scene, window, index, self.figure(scene.time).silhouette)
        if len(self._unlearned) >= self.frames_per_fit:
            self.model_.partial_fit(list(self._unlearned.values()), times=list(self._unlearned))
            self._unlearned = {}
        elif not hasattr(self.model_, "codes_"):
            seen, old = to_bgr(crop(scene.image, window, FIGURE_SIZE)), self._first_view
            colours = cv2.addWeighted(seen, self.adaptation_rate, old.colours, 1 - self.adaptation_rate, 0)
            self._first_view = Figure(colours, old.silhouette)

    def _evidence(self, scene: Scene, window: np.ndarray) -> float:
        """Return the mean pixel's log ratio, counted from about what an unrelated window scores."""
        return max(float(self._log_ratios(scene, window[None])[0]) - _WORST_PIXEL / 2, 1e-3)

    def _log_ratios(self, scene: Scene, windows: np.ndarray) -> np.ndarray:
        """Return each window's mean log-likelihood ratio, template against surroundings."""
        size = np.median(windows[:, 2:4], axis=0)
        corner = windows[:, :2].min(axis=0) - size * self.surroundings / 2
        extent = windows[:, :2].max(axis=0) + size * self.surroundings / 2 - corner
        pixels = np.minimum(extent / size * FIGURE_SIZE * _FINENESS, _LARGEST_REGION)
        columns, rows = pixels.astype(int).tolist()
        noise = np.array(self.colour_noise, np.float32)
        seen = crop(scene.image, (*(corner + extent / 2), *extent, 0), (columns, rows))
        scale = np.array([columns, rows]) / extent
        placed = np.hstack([(windows[:, :2] - corner) * scale, windows[:, 2:4] * scale])
        bgr, silhouette = self.figure(scene.time)
        region, colours = (cv2.cvtColor(to_bgr(x), cv2.COLOR_BGR2YCrCb) / noise for x in (seen, bgr))
        return _compare(region, _surprise(region, noise), placed, colours, silhouette.astype(np.float32))


def _surprise(region: np.ndarray, noise: np.ndarray) -> np.ndarray:
    """Return how much likelier each pixel's colour is under an exact template than in the region, in logs."""
    bins = (256 / noise).astype(int) + 1
    cells = region.astype(np.intp) @ np.array([bins[1] * bins[2], bins[2], 1])
    counts = np.bincount(cells.ravel(), minlength=bins.prod()).reshape(bins).astype(np.float32)
    density = gaussian_filter(counts, 0.8, radius=1).ravel()[cells] / cells.size
    return -np.log(density * np.float32((2 * np.pi) ** 1.5))


@kernel
def _compare(
    region: np.ndarray, surprise: np.ndarray, windows: np.ndarray, colours: np.ndarray, silhouette: np.ndarray
) -> np.ndarray:
    """Return the mean log ratio under `silhouette` of upright `windows` ``(n, 4)``, centre and size."""
    rows, columns = silhouette.shape
    ratios = np.zeros(len(windows))
    for n in range(len(windows)):
        for row in range(rows):
            y = min(max(int(windows[n, 1] + ((row + 0.5) / rows - 0.5) * windows[n, 3]), 0), len(region) - 1)
            for column in range(columns):
                if silhouette[row, column] > _LEAST_SILHOUETTE:
                    x = int(windows[n, 0] + ((column + 0.5) / columns - 0.5) * windows[n, 2])
                    x = min(max(x, 0), region.shape[1] - 1)
                    ratio = surprise[y, x]
                    for channel in range(3):
                        ratio -= 0.5 * (region[y, x, channel] - colours[row, column, channel]) ** 2
                    ratios[n] += silhouette[row, column] * max(ratio, _WORST_PIXEL)
    return ratios / ((silhouette * (silhouette > _LEAST_SILHOUETTE)).sum() + 1e-9)
