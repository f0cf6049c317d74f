"""YOLOX-nano (Ge et al., 2021), which finds the 80 classes of COCO."""

import math
from typing import Any

import cv2
import numpy as np

from .._kernel import kernel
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


class _Streamlined(OnnxRuntimeNetwork):
    def _free_shapes(self, graph: Any) -> None:
        from ._yolox_graph import streamline

        super()._free_shapes(graph)
        streamline(graph, len(CLASSES))


class _AsPublished(OpenCVNetwork):
    def __call__(self, **inputs: np.ndarray) -> list[np.ndarray]:
        [output] = super().__call__(images=inputs["images"])
        return [output.take([*range(5), *(5 + inputs["classes"])], axis=2)]


# Given `images` and `classes`, each returns a row for each cell: its box, objectness and those classes.
RUNTIMES: dict[str, type[OnnxRuntimeNetwork | OpenCVNetwork]] = {
    "onnxruntime": _Streamlined,
    "opencv": _AsPublished,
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


@kernel
def decode(
    output: np.ndarray, shape: tuple[int, ...], classes: np.ndarray, threshold: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the boxes, scores and best of `classes` that reach `threshold`, for an input of `shape`."""
    rows, least = output[0], np.float32(threshold)
    boxes, scores, labels = np.empty((len(rows), 4)), np.empty(len(rows)), np.empty(len(rows), np.int64)
    cell = n_kept = 0
    for stride in _STRIDES:
        for y, x in np.ndindex(shape[-2] // stride, shape[-1] // stride):
            if rows[cell, 4] >= least:
                best = rows[cell, 5:].argmax()
                scores[n_kept], labels[n_kept] = rows[cell, 4] * rows[cell, 5 + best], classes[best]
                for axis, place in enumerate((x, y)):
                    side = math.exp(rows[cell, 2 + axis]) * stride
                    boxes[n_kept, axis] = (rows[cell, axis] + place) * stride - side / 2
                    boxes[n_kept, 2 + axis] = side
                n_kept += scores[n_kept] >= least
            cell += 1
    return boxes[:n_kept], scores[:n_kept], labels[:n_kept]
