"""The papers' usual figure: rows of pictures."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.figure import Figure

_WIDTH = 11.0  # inches, at most
_TALLEST_ROW = 1.7


def picture_rows(
    title: str, rows: Mapping[str, Sequence[np.ndarray] | np.ndarray], columns: Sequence[str]
) -> Figure:
    """Draw labelled rows of images: uint8 grey or BGR as they are, and floats each in its own range."""
    shapes = [images[0].shape[0] / images[0].shape[1] for images in rows.values()]
    side = min((_WIDTH - 1.5) / len(columns), _TALLEST_ROW / shapes[0], 0.9 if shapes[0] >= 1 else _WIDTH)
    heights = [min(side * shape, side * shapes[0]) for shape in shapes]
    figure = Figure(figsize=(side * len(columns) + 1.5, 1.03 * sum(heights) + 0.7), layout="constrained")
    figure.suptitle(title)
    axes = figure.subplots(
        len(rows), len(columns), squeeze=False, height_ratios=heights, subplot_kw={"xticks": [], "yticks": []}
    )
    for row, (label, images) in zip(axes, rows.items(), strict=True):
        row[0].set_ylabel(label, rotation=0, ha="right", va="center", fontsize="small")
        for ax, image in zip(row, images, strict=True):
            low, high = (0, 255) if image.dtype == np.uint8 else (None, None)
            ax.imshow(image[..., ::-1] if image.ndim == 3 else image, cmap="gray", vmin=low, vmax=high)
    for ax, name in zip(axes[0], columns, strict=True):
        ax.set_title(name, fontsize="small")
    return figure


def at_times(times: Sequence[int] | np.ndarray) -> list[str]:
    """Return the headings of frames."""
    return [f"t = {time}" for time in times]
