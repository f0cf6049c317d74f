"""The report's kinds of plot and picture."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

import cv2
import numpy as np

from skappear.geometry import crop, iou, to_bgr

from ._task import mean

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MOST_TICKS = 20
_KEY_FRAMES = 5
_PICTURE_WIDTH = 560
# A close-up is this many times the extent of its boxes, and magnifies the frame at most so much.
_CONTEXT, _MOST_ZOOM = 2.5, 3.0
_GREEN, _RED = (80, 220, 60), (50, 50, 240)


def curves(title: str, xlabel: str, ylabel: str, lines: Mapping[str, tuple[np.ndarray, ...]]) -> "Figure":
    """Draw one line ``(x, y)`` for each method."""
    figure, axes = _new(title, xlabel, ylabel)
    drawn = [axes.plot(x, y)[0] for x, y in lines.values()]
    axes.legend(drawn, lines, fontsize="small")
    axes.set_ylim(bottom=0)
    axes.margins(x=0)
    axes.grid(alpha=0.3)
    return figure


def points(
    title: str, xlabel: str, ylabel: str, places: Mapping[str, tuple[float, ...]], xscale: str = "linear"
) -> "Figure":
    """Draw one point ``(x, y)`` for each method."""
    figure, axes = _new(title, xlabel, ylabel)
    drawn = [axes.scatter(x, y) for x, y in places.values()]
    axes.legend(drawn, places, fontsize="small")
    if xscale == "log":
        across = [x for x, _ in places.values()]
        axes.set(xscale="log", xlim=(min(across) / 4, max(across) * 4))
        axes.xaxis.set_major_formatter("{x:g}")
        axes.xaxis.set_minor_formatter("")
    axes.margins(0.2)
    axes.set_ylim(min(0, axes.dataLim.y0), 1.15 * axes.dataLim.y1 or 1)
    axes.grid(alpha=0.3)
    return figure


def intervals(title: str, xlabel: str, rows: Mapping[str, tuple[float, float, float]]) -> "Figure":
    """Draw each method's ``(mean, low, high)`` against a line at zero."""
    figure, axes = _new(title, xlabel, "")
    means, lows, highs = zip(*rows.values(), strict=True)
    axes.axvline(0, color="grey", linewidth=1)
    axes.hlines(range(len(rows)), lows, highs)
    axes.scatter(means, range(len(rows)))
    axes.set_yticks(range(len(rows)), rows, fontsize="small")
    axes.set_ylim(len(rows) - 0.5, -0.5)
    return figure


def key_frames(
    title: str,
    frames: Iterable[np.ndarray],
    truth: Sequence[np.ndarray],
    answers: Mapping[str, Sequence[np.ndarray]],
) -> "Figure":
    """Draw a row of evenly spaced frames for each method, above their overlap with the truth over time.

    `truth` and each method's `answers` hold every frame's boxes ``(n, 4)``. A frame's overlap is the mean,
    over its true boxes, of the best IoU.
    """
    from matplotlib.figure import Figure

    shown = np.unique(np.linspace(0, len(truth) - 1, _KEY_FRAMES + 1).round().astype(int)[1:])
    images = {number: frame for number, frame in enumerate(frames) if number in shown}
    height, width = images[shown[0]].shape[:2]
    heights = [*[11.5 / len(shown) * height / width] * len(answers), 2]
    figure = Figure(figsize=(12, sum(heights) + 0.3 * len(answers) + 0.8), layout="constrained")
    *strips, chart = figure.subplots(len(heights), height_ratios=heights)
    figure.suptitle(title)
    everyone = {n: np.vstack([truth[n], *(boxes[n] for boxes in answers.values())]) for n in shown}
    for strip, (method, boxes) in zip(strips, answers.items(), strict=True):
        pictures = [boxes_on(images[n], truth[n], boxes[n], around=everyone[n]) for n in shown]
        strip.imshow(np.hstack(pictures)[..., ::-1])
        strip.set_axis_off()
        strip.set_title(method, loc="left", fontsize="medium")
        best = (
            np.nan_to_num(iou(true[:, None], ours)).max(axis=1, initial=0)
            for true, ours in zip(truth, boxes, strict=True)
        )
        chart.plot(range(1, len(truth) + 1), [mean(overlaps) for overlaps in best])
    chart.legend(chart.lines, answers, fontsize="small")
    chart.set(
        xlabel="frame (those shown above are marked; green is the truth, and red the method)",
        ylabel="overlap",
        xticks=shown + 1,
        ylim=(0, 1.02),
    )
    chart.margins(x=0.005)
    chart.grid(axis="x")
    return figure


def confusion(title: str, truth: np.ndarray, answers: np.ndarray) -> "Figure":
    """Draw the share of each person's frames that got each answer."""
    figure, axes = _new(title, "answer", "truth")
    people, rows = np.unique(truth, return_inverse=True)
    labels = np.union1d(people, answers)
    counts = np.zeros((len(people), len(labels)))
    np.add.at(counts, (rows, np.searchsorted(labels, answers)), 1)
    shares = counts / counts.sum(axis=1, keepdims=True)
    figure.colorbar(axes.imshow(shares, cmap="Blues", vmin=0, vmax=1))
    if len(labels) <= _MOST_TICKS:
        axes.set_xticks(range(len(labels)), labels, rotation=90, fontsize="small")
        axes.set_yticks(range(len(people)), people, fontsize="small")
    return figure


def boxes_on(
    frame: np.ndarray, truth: np.ndarray, answers: np.ndarray, around: np.ndarray | None = None
) -> np.ndarray:
    """Return `frame` at the report's width, with true boxes in green and the method's in red.

    Given boxes `around`, it is a close-up of the same shape that holds them.
    """
    size = view = np.array(frame.shape[1::-1], float)
    centre = size / 2
    if around is not None and len(around := _finite(around)):
        low, high = around[:, :2].min(axis=0), (around[:, :2] + around[:, 2:]).max(axis=0)
        view = size * np.clip(_CONTEXT * max((high - low) / size), 1 / _MOST_ZOOM, 1)
        centre = np.clip((low + high) / 2, view / 2, size - view / 2)
    height = max(round(_PICTURE_WIDTH * size[1] / size[0]), 1)
    image = to_bgr(crop(frame, (*centre, *view, 0), (_PICTURE_WIDTH, height)))
    for boxes, colour in ((truth, _GREEN), (answers, _RED)):
        for box in (_finite(boxes) - [*(centre - view / 2), 0, 0]) * _PICTURE_WIDTH / view[0]:
            cv2.rectangle(image, np.clip(box, -1e6, 1e6).round().astype(int).tolist(), colour, 3)
    return image


def _finite(boxes: np.ndarray) -> np.ndarray:
    return boxes[np.isfinite(boxes).all(axis=1)]


def _new(title: str, xlabel: str, ylabel: str) -> tuple["Figure", "Axes"]:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(4.8, 3.7), layout="constrained")
    return figure, figure.add_subplot(title=title, xlabel=xlabel, ylabel=ylabel)


def grid(rows: Sequence[Sequence[np.ndarray]], n_columns: int) -> np.ndarray:
    """Return rows of equally sized images as one picture, white where a row is short."""
    blank = np.full_like(to_bgr(rows[0][0]), 255)
    return np.vstack([np.hstack([*map(to_bgr, row), *[blank] * (n_columns - len(row))]) for row in rows])
