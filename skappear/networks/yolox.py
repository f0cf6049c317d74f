"""YOLOX-nano (Ge et al., 2021), which finds the 80 classes of COCO."""

import functools
import math

import cv2
import numpy as np

from ..geometry import to_bgr
from ._planes import to_planes
from ._runtime import OnnxRuntimeNetwork, OpenCVNetwork

CLASSES = tuple(
    (  # noqa: SIM905
        "person,bicycle,car,motorcycle,airplane,bus,train,truck,boat,traffic light,fire hydrant,stop sign,"
        "parking meter,bench,bird,cat,dog,horse,sheep,cow,elephant,bear,zebra,giraffe,backpack,umbrella,"
        "handbag,tie,suitcase,frisbee,skis,snowboard,sports ball,kite,baseball bat,baseball glove,"
        "skateboard,surfboard,tennis racket,bottle,wine glass,cup,fork,knife,spoon,bowl,banana,apple,"
        "sandwich,orange,broccoli,carrot,hot dog,pizza,donut,cake,chair,couch,potted plant,bed,"
        "dining table,toilet,tv,laptop,mouse,remote,keyboard,cell phone,microwave,oven,toaster,sink,"
        "refrigerator,book,clock,vase,scissors,teddy bear,hair drier,toothbrush"
    ).split(",")
)
_STRIDES = (8, 16, 32)
_PADDING = np.full(3, 114, np.float32)


RUNTIMES: dict[str, type[OnnxRuntimeNetwork | OpenCVNetwork]] = {
    "onnxruntime": OnnxRuntimeNetwork,
    "opencv": OpenCVNetwork,
}


def prepare(image: np.ndarray, size: int, square: bool) -> tuple[np.ndarray, tuple[float, float]]:
    """Return the input for `image`, and the image's pixels to one of the input's, across and down.

    The input has about the area `size` squared, in the image's own shape unless it is to be `square`.
    """
    height, width = image.shape[:2]
    step = _STRIDES[-1]
    if square:
        columns = rows = math.ceil(size / step) * step
    else:
        n_cells = (size / step) ** 2
        down = min(max(round(math.sqrt(n_cells * height / width)), 1), math.ceil(n_cells))
        columns, rows = step * max(round(n_cells / down), 1), step * down
    scale = min(columns / width, rows / height)
    w, h = max(round(width * scale), 1), max(round(height * scale), 1)
    planes = to_planes(to_bgr(cv2.resize(image, (w, h))), rows, columns, (0, 0, w, h), _PADDING)
    return planes, (width / w, height / h)


def decode(
    output: np.ndarray, shape: tuple[int, ...], classes: np.ndarray, threshold: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the boxes, scores and best of `classes` that reach `threshold`, for an input of `shape`."""
    cells = np.flatnonzero(output[0, :, 4] >= threshold)
    rows = output[0, cells]
    scores = rows[:, 4:5] * rows[:, 5 + classes]
    kept = scores.max(axis=1) >= threshold
    rows, scores, grid = rows[kept], scores[kept], _grid(*shape[-2:])[cells[kept]]
    sizes = np.exp(rows[:, 2:4]) * grid[:, 2:]
    corners = (rows[:, :2] + grid[:, :2]) * grid[:, 2:] - sizes / 2
    return np.hstack([corners, sizes]), scores.max(axis=1).astype(float), classes[scores.argmax(axis=1)]


@functools.lru_cache(maxsize=64)
def _grid(height: int, width: int) -> np.ndarray:
    """Return the column, row and stride of each of the output's rows."""
    cells = [(x, y, stride) for stride in _STRIDES for y, x in np.ndindex(height // stride, width // stride)]
    return np.array(cells, dtype=float)
