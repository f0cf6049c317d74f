"""NanoTrack v2 (Chu), a Siamese network that finds a template in a search image and regresses its box."""

import math
from typing import Any, Self

import cv2
import numpy as np

from .._kernel import kernel
from ..geometry import box_to_window, crop, to_bgr
from ._overlap import overlap
from ._planes import to_planes
from ._runtime import OnnxRuntimeNetwork

# It was trained on a search image of 255 pixels. Since it is told where to look, smaller ones do as well in
# half the time or less.
_TEMPLATE_SIDE, _NARROW_SIDE, _WIDE_SIDE, _STRIDE = 127, 159, 191, 16
# At most so many boxes are proposed, each above this score, and overlapping no better one by more than this.
_MAX_BOXES, _LEAST_SCORE, _SAME_BOX = 4, 0.1, 0.3
# A box that is just like the one asked about ranks this much higher.
_STEADINESS = 0.3


class NanoTrack:
    """A verifier for `ManifoldTracker`. Unlike ``cv2.TrackerNano``, it can be told where to look."""

    def __init__(self) -> None:
        self._backbone, self._head = OnnxRuntimeNetwork("nanotrack-backbone"), _Head("nanotrack-head")

    def load(self) -> Self:
        """Load the weights now, raising `MissingWeightsError` if there are none."""
        self._backbone.load()
        self._head.load()
        return self

    def start(self, image: np.ndarray, box: np.ndarray) -> None:
        """Take the template from `box`."""
        [self._template] = self._backbone(input=_planes(image, box, _TEMPLATE_SIDE))

    def propose(self, image: np.ndarray, box: np.ndarray, wide: bool) -> np.ndarray:
        """Return rows of x, y, w, h and score, of what is at `box`, or within a size of it if `wide`."""
        [features] = self._backbone(input=_planes(image, box, _WIDE_SIDE if wide else _NARROW_SIDE))
        shape = np.array([1, -1, *features.shape[2:]])
        logits, edges = self._head(input1=self._template, input2=features, shape=shape)
        return _decode(logits[0], edges[0], np.asarray(box, float), _context(box) / _TEMPLATE_SIDE)


class _Head(OnnxRuntimeNetwork):
    def _free_shapes(self, graph: Any) -> None:
        """The file also fixes the `shape` of the correlation maps, which becomes an input."""
        import onnx

        super()._free_shapes(graph)
        maps = {node.output[0] for node in graph.node if node.op_type == "MatMul"}
        for node in graph.node:
            if node.input[0] in maps:
                node.input[1] = "shape"
        graph.input.append(onnx.helper.make_tensor_value_info("shape", onnx.TensorProto.INT64, [4]))


def _context(box: np.ndarray) -> float:
    """Return the template's side in the frame."""
    margin = (box[2] + box[3]) / 2
    return math.sqrt((box[2] + margin) * (box[3] + margin))


def _planes(image: np.ndarray, box: np.ndarray, side: int) -> np.ndarray:
    """Return the network's input round `box`. As in its training, a flat colour lies beyond the frame."""
    (x, y), pixel = box_to_window(box)[:2].tolist(), _context(box) / _TEMPLATE_SIDE
    patch = to_bgr(crop(image, (x, y, side * pixel, side * pixel, 0), (side, side), max_samples=1))
    left, top, right, bottom = (
        max(round(side / 2 + offset / pixel), 0)
        for offset in (-x, -y, image.shape[1] - x, image.shape[0] - y)
    )
    return to_planes(
        patch, side, side, (left, top, right, bottom), np.array(cv2.mean(patch[::16, ::16]), np.float32)
    )


@kernel
def _decode(logits: np.ndarray, edges: np.ndarray, box: np.ndarray, pixel: float) -> np.ndarray:
    """Return the best boxes of the head's grid, by non-maximum suppression with box voting."""
    side = logits.shape[1]
    rows, (ranks, votes) = np.empty((side * side, 5)), np.empty((2, side * side))
    for i in range(len(rows)):
        row, column = divmod(i, side)
        left, top, right, bottom = edges[:, row, column]
        rows[i, 0] = box[0] + box[2] / 2 + (_STRIDE * (column - side // 2) - left) * pixel
        rows[i, 1] = box[1] + box[3] / 2 + (_STRIDE * (row - side // 2) - top) * pixel
        rows[i, 2], rows[i, 3] = (left + right) * pixel, (top + bottom) * pixel
        odds, shared = math.exp(logits[1, row, column] - logits[0, row, column]), overlap(rows[i], box)
        rows[i, 4] = odds / (1 + odds)
        ranks[i], votes[i] = rows[i, 4] * (1 + _STEADINESS * shared), math.sqrt(odds) * (shared + 0.1) ** 2
    kept = np.zeros((_MAX_BOXES, 5))
    for n_kept in range(_MAX_BOXES):
        best, total = ranks.argmax(), 0.0
        if ranks[best] < _LEAST_SCORE:
            return kept[:n_kept]
        for i in range(len(rows)):
            if ranks[i] and (i == best or overlap(rows[i], rows[best]) > _SAME_BOX):
                ranks[i], total = 0.0, total + votes[i]
                for j in range(4):
                    kept[n_kept, j] += votes[i] / total * (rows[i, j] - kept[n_kept, j])
                kept[n_kept, 4] = max(kept[n_kept, 4], rows[i, 4])
    return kept
