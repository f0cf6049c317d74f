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
    """The path of a gait's codes on their first two or three axes, and where it should lead.

    Parameters
    ----------
    codes : ndarray of shape (n, l)
    times : ndarray of shape (n,)
    forecast : ndarray of shape (m, l)

    Attributes
    ----------
    ax_, figure_
        What `plot` drew on.

    Examples
    --------
    >>> from skappear import DynamicAppearanceModel
    >>> frames = np.sin(0.4 * np.arange(45)[:, None] + np.arange(30)).reshape(45, 5, 6)
    >>> model = DynamicAppearanceModel().fit(frames[:37])
    >>> GaitManifoldDisplay.from_estimator(model).figure_.savefig("manifold.png")
    """

    def __init__(self, codes: np.ndarray, times: np.ndarray, forecast: np.ndarray) -> None:
        self.codes, self.times, self.forecast = codes, times, forecast

    @classmethod
    def from_estimator(
        cls, model: DynamicAppearanceModel, n_steps: int = 38, *, ax: Axes | None = None
    ) -> Self:
        """Plot a fitted model's codes and their forecast.

        Parameters
        ----------
        model : DynamicAppearanceModel
        n_steps : int, default=38
        ax : Axes, optional

        Returns
        -------
        GaitManifoldDisplay
        """
        # Between frames too, so that the forecast is a curve.
        ahead = model.times_[-1] - model.times_[0] + np.arange(0, n_steps, 0.25)
        return cls(model.codes_, model.times_, model.dynamics_.predict(ahead)).plot(ax)

    def plot(self, ax: Axes | None = None) -> Self:
        """Draw on `ax`, or on a new figure.

        Parameters
        ----------
        ax : Axes, optional

        Returns
        -------
        self
        """
        if self.codes.shape[1] < 2:
            raise ValueError("A manifold of one dimension has no path to draw; use ForecastDisplay.")
        if ax is None:
            projection = "3d" if self.codes.shape[1] > 2 else None
            ax = plt.figure(layout="constrained").add_subplot(projection=projection)
        axes = "xyz" if ax.name == "3d" else "xy"
        codes = self.codes.T[: len(axes)]
        ax.plot(*codes, color=_SEEN, linewidth=0.8, label="seen")
        if len(self.forecast):
            ax.plot(*self.forecast.T[: len(axes)], color=_FORECAST, label="forecast")
        points = ax.scatter(*codes, c=self.times)  # type: ignore[misc]
        ax.figure.colorbar(points, ax=ax, label="frame", shrink=0.7, pad=0.1)
        ax.set(**{f"{axis}label": f"code {i}" for i, axis in enumerate(axes)})
        ax.legend()
        self.ax_, self.figure_ = ax, cast(Figure, ax.figure)
        return self


class ForecastDisplay:
    """Each coordinate's samples, its forecast and the worst-case bounds, with what really followed.

    Parameters
    ----------
    samples : ndarray of shape (T, k)
    forecast : ndarray of shape (n, k)
    bounds : (lower, upper)
        Each like `forecast`.
    following : ndarray of shape (n, k), optional
    start : int, default=0
        The time of the first sample.

    Attributes
    ----------
    axes_, figure_
        What `plot` drew on.

    Examples
    --------
    >>> series = np.sin(0.35 * np.arange(50))
    >>> model = CFDynamicsIdentifier().fit(series[:37])
    >>> ForecastDisplay.from_estimator(model, 13, following=series[37:]).figure_.savefig("forecast.png")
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
        """Plot a fitted model's forecast.

        Parameters
        ----------
        model : CFDynamicsIdentifier or DynamicAppearanceModel
        n_steps : int, default=38
        following : array-like, optional
            The true next samples, or crops.
        inputs : array-like, optional
            For a driven system, those that follow the last sample.
        axes : sequence of Axes, optional
            One for each coordinate.

        Returns
        -------
        ForecastDisplay
        """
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
        """Draw on one of `axes` for each coordinate, or on a new figure.

        Parameters
        ----------
        axes : sequence of Axes, optional

        Returns
        -------
        self
        """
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
            # Worst-case bounds can be so wide that the curves would look flat.
            values = np.concatenate([line.get_ydata() for line in ax.lines])
            low, high = np.nanmin(values), np.nanmax(values)
            if margin := (high - low) / 2:
                ax.set_ylim(np.clip(ax.get_ylim(), low - margin, high + margin).tolist())
        axes[-1].set_xlabel("sample")
        axes[0].legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=4, frameon=False)
        self.axes_, self.figure_ = axes, cast(Figure, axes[0].figure)
        return self


class ForecastFramesDisplay:
    """Forecast images under the true ones.

    Parameters
    ----------
    true, forecast : ndarray of shape (n, h, w) or (n, h, w, 3)
    times : ndarray of shape (n,)

    Attributes
    ----------
    axes_ : ndarray of shape (2, n)
    figure_ : Figure

    Examples
    --------
    >>> from skappear import DynamicAppearanceModel
    >>> frames = np.sin(0.4 * np.arange(45)[:, None] + np.arange(30)).reshape(45, 5, 6)
    >>> model = DynamicAppearanceModel().fit(frames[:37])
    >>> ForecastFramesDisplay.from_estimator(model, frames[37:], n_shown=4).axes_.shape
    (2, 4)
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
        """Plot evenly spaced crops and a fitted model's forecasts of them.

        Parameters
        ----------
        model : DynamicAppearanceModel
        following : array-like
            The crops after the model's last.
        n_shown : int, default=10
        figure : Figure, optional

        Returns
        -------
        ForecastFramesDisplay
        """
        crops = np.asarray(following)
        shown = np.arange(0, len(crops), max(len(crops) // n_shown, 1))[:n_shown]
        times = model.times_[-1] + 1 + shown
        return cls(crops[shown], model.predict(times), times).plot(figure)

    def plot(self, figure: Figure | None = None) -> Self:
        """Draw on `figure`, or on a new one.

        Parameters
        ----------
        figure : Figure, optional

        Returns
        -------
        self
        """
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
