"""Displays of dynamic models, in the manner of scikit-learn's (DAM figures 4 to 6)."""

from collections.abc import Sequence
from typing import Self, cast

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from ..appearance import DynamicAppearanceModel
from ..dynamics import CFDynamicsIdentifier

_SEEN, _FORECAST, _TRUE = "tab:blue", "tab:orange", "0.25"


class GaitManifoldDisplay:
    """The path of the codes ``(n, l)`` on their first two or three axes, and where it should lead.

    After `plot`, `ax_` and `figure_` hold what was drawn.
    """

    def __init__(self, codes: np.ndarray, times: np.ndarray, forecast: np.ndarray) -> None:
        self.codes, self.times, self.forecast = codes, times, forecast

    @classmethod
    def from_estimator(
        cls, model: DynamicAppearanceModel, n_steps: int = 38, *, ax: Axes | None = None
    ) -> Self:
        """Plot a fitted model's codes, and its forecast of the next `n_steps`."""
        # Between frames too, so that the forecast is a curve.
        ahead = model.times_[-1] - model.times_[0] + np.arange(0, n_steps, 0.25)
        return cls(model.codes_, model.times_, model.dynamics_.predict(ahead)).plot(ax)

    def plot(self, ax: Axes | None = None) -> Self:
        """Draw on `ax`, or on a new figure."""
        if self.codes.shape[1] < 2:
            raise ValueError("A manifold of one dimension has no path to draw; use ForecastDisplay.")
        if ax is None:
            projection = "3d" if self.codes.shape[1] > 2 else None
            ax = plt.figure(layout="constrained").add_subplot(projection=projection)
        axes = "xyz" if ax.name == "3d" else "xy"
        codes = self.codes.T[: len(axes)]
        ax.plot(*codes, color=_SEEN, linewidth=0.8, label="seen")
        ax.plot(*self.forecast.T[: len(axes)], color=_FORECAST, label="forecast")
        points = ax.scatter(*codes, c=self.times)  # type: ignore[misc]
        ax.figure.colorbar(points, ax=ax, label="frame", shrink=0.7, pad=0.1)
        ax.set(**{f"{axis}label": f"code {i}" for i, axis in enumerate(axes)})
        ax.legend()
        self.ax_, self.figure_ = ax, cast(Figure, ax.figure)
        return self


class ForecastDisplay:
    """Each coordinate's samples, its forecast and the worst-case bounds, with what really followed.

    `samples` ``(T, k)`` begin at time `start`; the rest, ``(n, k)``, follow them. After `plot`, `axes_` and
    `figure_` hold what was drawn.
    """

    def __init__(
        self,
        samples: np.ndarray,
        forecast: np.ndarray,
        bounds: tuple[np.ndarray, np.ndarray],
        following: np.ndarray | None = None,
        start: int = 0,
    ) -> None:
        self.samples, self.forecast, self.bounds = samples, forecast, bounds
        self.following, self.start = following, start

    @classmethod
    def from_estimator(
        cls,
        model: CFDynamicsIdentifier | DynamicAppearanceModel,
        n_steps: int = 38,
        *,
        following: ArrayLike | None = None,
        inputs: ArrayLike | None = None,
        axes: Sequence[Axes] | None = None,
    ) -> Self:
        """Plot a fitted model's forecast. `following` are the true next samples, or crops."""
        start = 0
        if isinstance(model, DynamicAppearanceModel):
            following = None if following is None else model.transform(following)
            model, start = model.dynamics_, model.times_[0]
        samples = model.model_.fit.samples
        columns = -1, samples.shape[1]
        forecast = model.forecast(n_steps, inputs).reshape(columns)
        lower, upper = (bound.reshape(columns) for bound in model.forecast_bounds(n_steps, inputs))
        truth = None if following is None else np.reshape(following, columns)[:n_steps]
        start += model.n_samples_seen_ - len(samples)
        return cls(samples, forecast, (lower, upper), truth, start).plot(axes)

    def plot(self, axes: Sequence[Axes] | None = None) -> Self:
        """Draw on one of `axes` for each coordinate, or on a new figure."""
        length, width = self.samples.shape
        if axes is None:
            figure = plt.figure(figsize=(8, 1 + 1.7 * width), layout="constrained")
            axes = list(figure.subplots(width, sharex=True, squeeze=False).flat)
        past, future = np.split(self.start + np.arange(length + len(self.forecast)), [length])
        for k, ax in zip(range(width), axes, strict=True):
            lower, upper = (bound[:, k] for bound in self.bounds)
            ax.plot(past, self.samples[:, k], ".-", color=_SEEN, label="seen")
            ax.plot(future, self.forecast[:, k], color=_FORECAST, label="forecast")
            ax.fill_between(future, lower, upper, color=_FORECAST, alpha=0.15, lw=0, label="worst case")
            if self.following is not None:
                ax.plot(future[: len(self.following)], self.following[:, k], ".", color=_TRUE, label="true")
            ax.set_ylabel(f"coordinate {k}")
        axes[-1].set_xlabel("sample")
        axes[0].legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=4, frameon=False)
        self.axes_, self.figure_ = axes, cast(Figure, axes[0].figure)
        return self


class ForecastFramesDisplay:
    """Forecast images, grey or BGR, under the true ones.

    After `plot`, `axes_` ``(2, n)`` and `figure_` hold what was drawn.
    """

    def __init__(self, true: np.ndarray, forecast: np.ndarray, times: np.ndarray) -> None:
        self.true, self.forecast, self.times = true, forecast, times

    @classmethod
    def from_estimator(
        cls,
        model: DynamicAppearanceModel,
        following: ArrayLike,
        *,
        n_shown: int = 10,
        figure: Figure | None = None,
    ) -> Self:
        """Plot `n_shown` of the crops `following` the model's last, evenly spaced, and their forecasts."""
        crops = np.asarray(following)
        shown = np.arange(0, len(crops), max(len(crops) // n_shown, 1))[:n_shown]
        times = model.times_[-1] + 1 + shown
        return cls(crops[shown], model.predict(times), times).plot(figure)

    def plot(self, figure: Figure | None = None) -> Self:
        """Draw on `figure`, or on a new one."""
        if self.true.ndim < 3 or self.true.shape != self.forecast.shape:
            raise ValueError(
                f"Two like stacks of images are needed; got {self.true.shape}, {self.forecast.shape}."
            )
        if figure is None:
            size = len(self.times) + 0.4, 2 * self.true.shape[1] / self.true.shape[2] + 0.4
            figure = plt.figure(figsize=size, layout="constrained")
        axes = figure.subplots(2, len(self.times), squeeze=False, subplot_kw={"xticks": [], "yticks": []})
        darkest, brightest = float(self.true.min()), float(self.true.max())
        for row, name, images in zip(axes, ("true", "forecast"), (self.true, self.forecast), strict=True):
            row[0].set_ylabel(name)
            for ax, image in zip(row, images, strict=True):
                shades = np.clip((image - darkest) / (brightest - darkest or 1), 0, 1)
                ax.imshow(shades[..., 2::-1] if shades.ndim == 3 else shades, cmap="gray", vmin=0, vmax=1)
        for ax, time in zip(axes[0], self.times, strict=True):
            ax.set_title(f"t = {time}", fontsize="small")
        self.axes_, self.figure_ = axes, figure
        return self
