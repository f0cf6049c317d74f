"""The appearance of DAM section 5: a template forecast from the gait, compared by colour."""

import cv2
import numpy as np
from scipy.ndimage import gaussian_filter

from ..._kernel import kernel
from ...appearance import DynamicAppearanceModel
from ...geometry import crop, to_bgr
from .._parts import Scene, Setup
from ._figures import FIGURE_SIZE, Figure, FigureCutter

_LEARNING_SECONDS = 1.5  # the paper's 37 frames
_LEARNING_FRAMES = (12, 90)
_FRAMES_PER_FIT = 4
_FIRST_VIEW_RATE = 0.15  # at which the stand-in template follows the target

_COLOUR_NOISE = np.array([16.0, 7.0, 7.0], np.float32)  # Y, Cr, Cb
_WORST_PIXEL = -1.5  # log-likelihood ratio; any pixel may be covered or wrongly forecast
_INDEPENDENT_PIXELS = 20.0  # in effect; neighbouring pixels err together
_SURROUNDINGS = 3.5  # window sizes
_FINENESS = 1.5  # of the region's pixels, relative to the template's
_LARGEST_REGION = 400  # pixels a side
_LEAST_SILHOUETTE = 0.1  # fainter pixels are not compared

_CLEAR_CONFIDENCE = 0.7  # below it the target may be partly covered, and is not learned
_FIRST_MATCH = 0.5  # the share of a view's match with itself that is expected of the next views
_EMERGING_SECONDS = 0.4  # after a longer absence, the target takes about this long to come wholly clear
_USUAL_SECONDS = 1.5
_HALF_CONFIDENCE = 0.45  # the share of the usual evidence below which the target is occluded


class ForecastAppearance:
    """Expects the image that a `DynamicAppearanceModel` forecasts for each frame.

    Each pixel under the forecast silhouette scores the likelihood of its colour under the template, against
    its frequency in the surroundings. The target is occluded when the score falls far below its usual value.

    Attributes
    ----------
    model_ : DynamicAppearanceModel
        Fitted once the first views have been cut out. It starts again when the gait changes.
    """

    pose = None

    def start(self, scene: Scene, window: np.ndarray, setup: Setup) -> None:
        frames = int(np.clip(_LEARNING_SECONDS * setup.frame_rate, *_LEARNING_FRAMES))
        self.model_ = DynamicAppearanceModel(window=frames)
        self._cutter = FigureCutter(scene, patience=frames // 2)
        self._start, self._frame_rate, self._last_index = scene.time, setup.frame_rate, -1
        self._unlearned: dict[int, np.ndarray] = {}
        self._first_view = Figure(to_bgr(crop(scene.image, window, FIGURE_SIZE)), _oval())
        self._expected: tuple[float, Figure] | None = None
        self._last_seen = self._clear_from = scene.time
        self._usual, self._n_seen = _FIRST_MATCH * self._evidence(scene, window), 1

    def figure(self, time: float) -> Figure:
        """Return the target as it should look at `time`, hidden or not."""
        if not self._has_model:
            return self._first_view
        if self._expected is None or self._expected[0] != time:
            image = self.model_.predict([(time - self._start) * self._frame_rate])[0]
            self._expected = time, Figure.decode(image)
        return self._expected[1]

    def score(self, scene: Scene, windows: np.ndarray) -> np.ndarray:
        # A larger window holds more evidence; unrewarded, windows would shrink into the target.
        areas = windows[:, 2] * windows[:, 3]
        return _INDEPENDENT_PIXELS * self._log_ratios(scene, windows) * np.sqrt(areas / np.median(areas))

    def confidence(self, scene: Scene, window: np.ndarray) -> float:
        share = self._evidence(scene, window) / self._usual
        return float(np.interp(share, [0, _HALF_CONFIDENCE, 1], [0, 0.5, 1]))

    def learn(self, scene: Scene, window: np.ndarray) -> None:
        if scene.time - self._last_seen > _EMERGING_SECONDS + 1 / self._frame_rate:
            self._clear_from = scene.time + _EMERGING_SECONDS
        self._last_seen = scene.time
        is_clear = scene.time >= self._clear_from and self.confidence(scene, window) >= _CLEAR_CONFIDENCE
        self._n_seen += 1
        rate = min(max(1 / self._n_seen, 1 / (_USUAL_SECONDS * self._frame_rate)), 1)
        self._usual += rate * (self._evidence(scene, window) - self._usual)
        index = round((scene.time - self._start) * self._frame_rate)
        if not is_clear or index <= self._last_index:
            return
        self._last_index = index
        self._unlearned |= self._cutter.add(scene, window, index, self.figure(scene.time).silhouette)
        if len(self._unlearned) >= _FRAMES_PER_FIT:
            self.model_.partial_fit(list(self._unlearned.values()), times=list(self._unlearned))
            self._unlearned = {}
        elif not self._has_model:
            seen, old = to_bgr(crop(scene.image, window, FIGURE_SIZE)), self._first_view
            colours = cv2.addWeighted(seen, _FIRST_VIEW_RATE, old.colours, 1 - _FIRST_VIEW_RATE, 0)
            self._first_view = Figure(colours, old.silhouette)

    @property
    def _has_model(self) -> bool:
        return hasattr(self.model_, "codes_")

    def _evidence(self, scene: Scene, window: np.ndarray) -> float:
        """Return the mean pixel's log ratio, counted from about what an unrelated window scores."""
        return max(float(self._log_ratios(scene, window[None])[0]) - _WORST_PIXEL / 2, 1e-3)

    def _log_ratios(self, scene: Scene, windows: np.ndarray) -> np.ndarray:
        """Return each window's mean log-likelihood ratio, template against surroundings."""
        size = np.median(windows[:, 2:4], axis=0)
        corner = windows[:, :2].min(axis=0) - size * _SURROUNDINGS / 2
        extent = windows[:, :2].max(axis=0) + size * _SURROUNDINGS / 2 - corner
        pixels = np.minimum(extent / size * FIGURE_SIZE * _FINENESS, _LARGEST_REGION)
        columns, rows = pixels.astype(int).tolist()
        region = _in_noise_units(crop(scene.image, (*(corner + extent / 2), *extent, 0), (columns, rows)))
        scale = np.array([columns, rows]) / extent
        placed = np.hstack([(windows[:, :2] - corner) * scale, windows[:, 2:4] * scale])
        figure = self.figure(scene.time)
        silhouette = figure.silhouette.astype(np.float32)
        return _compare(region, _surprise(region), placed, _in_noise_units(figure.colours), silhouette)


def _oval() -> np.ndarray:
    """Return the silhouette assumed until subtraction gives one."""
    across, down = (np.linspace(-1, 1, n) for n in FIGURE_SIZE)
    return np.clip(2 * (1 - (across / 0.85) ** 2 - down[:, None] ** 4 / 1.2), 0, 1)


def _in_noise_units(image: np.ndarray) -> np.ndarray:
    return cv2.cvtColor(to_bgr(image), cv2.COLOR_BGR2YCrCb) / _COLOUR_NOISE


def _surprise(region: np.ndarray) -> np.ndarray:
    """Return how much likelier each pixel's colour is under an exact template than in the region, in logs."""
    bins = (256 / _COLOUR_NOISE).astype(int) + 1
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
        total, weight = 0.0, 1e-9
        for row in range(rows):
            y = min(max(int(windows[n, 1] + ((row + 0.5) / rows - 0.5) * windows[n, 3]), 0), len(region) - 1)
            for column in range(columns):
                if silhouette[row, column] > _LEAST_SILHOUETTE:
                    x = int(windows[n, 0] + ((column + 0.5) / columns - 0.5) * windows[n, 2])
                    x = min(max(x, 0), region.shape[1] - 1)
                    ratio = surprise[y, x]
                    for channel in range(3):
                        ratio -= 0.5 * (region[y, x, channel] - colours[row, column, channel]) ** 2
                    total += silhouette[row, column] * max(ratio, _WORST_PIXEL)
                    weight += silhouette[row, column]
        ratios[n] = total / weight
    return ratios
