"""People and everyday objects, found by a pretrained network."""

import difflib
import math
from collections.abc import Iterable
from numbers import Integral, Real

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils import check_scalar

from .._kernel import kernel
from .._validation import check_choice
from ..geometry import as_box, as_frame
from ..networks import OnnxRuntimeNetwork, OpenCVNetwork, yolox
from ..networks._overlap import overlap
from ._detections import Detections


class ObjectDetector(BaseEstimator):
    """Detect people or any of COCO's 80 classes with YOLOX-nano: ``detector(frame) -> Detections``.

    Parameters
    ----------
    classes : str, sequence of str, or None
        Names from ``skappear.networks.yolox.CLASSES``; None is all of them.
    threshold : float
        The least score reported. It is low, since weak detections keep a track going.
    max_overlap : float
        A box is dropped if its intersection over union with a better one of its class is above this.
    vote : bool
        Average each box with those that it displaces, by their scores, which steadies it.
    size : int
        The network sees about ``size * size`` pixels, and its time grows with that area.
    square : bool
        Pad the frame to a square, as YOLOX's authors do. By default the same area takes the frame's own
        shape, which shows a 16:9 frame a third larger in the same time.
    runtime : {"onnxruntime", "opencv"}
        What runs the network.

    References
    ----------
    Ge, Liu, Wang, Li and Sun, "YOLOX: Exceeding YOLO Series in 2021", arXiv:2107.08430.

    Examples
    --------
    The weights are fetched by `load` or the first call.

    >>> ObjectDetector(["car", "dog"]).set_params(threshold=0.3)
    ObjectDetector(classes=['car', 'dog'], threshold=0.3)
    """

    def __init__(
        self,
        classes: str | Iterable[str] | None = ("person",),
        threshold: float = 0.1,
        *,
        max_overlap: float = 0.45,
        vote: bool = False,
        size: int = 416,
        square: bool = False,
        runtime: str = "onnxruntime",
    ) -> None:
        self.classes = classes
        self.threshold = threshold
        self.max_overlap = max_overlap
        self.vote = vote
        self.size = size
        self.square = square
        self.runtime = runtime

    def load(self) -> "ObjectDetector":
        """Check the parameters and load the weights now, raising `MissingWeightsError` if there are none."""
        self._checked()[0].load()
        return self

    def __call__(self, frame: ArrayLike, region: ArrayLike | None = None) -> Detections:
        """Detect in a frame.

        Parameters
        ----------
        frame : ndarray
            uint8, grey or BGR.
        region : (x, y, w, h), optional
            Look only here, and so more closely. With a smaller `size` that is also quicker.

        Returns
        -------
        Detections
            In the frame's pixels and inside the region, the best first, with the names of their classes.
        """
        network, classes = self._checked()
        image, left, top = as_frame(frame), 0, 0
        if region is not None:
            x, y, w, h = as_box(region, image.shape)
            left, top = max(math.floor(x), 0), max(math.floor(y), 0)
            image = image[top : math.ceil(y + h), left : math.ceil(x + w)]
        planes, pixel = yolox.prepare(image, self.size, self.square)
        [output] = network(images=planes, classes=classes)
        boxes, scores, labels = yolox.decode(output, planes.shape, classes, float(self.threshold))
        kept = _suppress(boxes, scores, labels, float(self.max_overlap), bool(self.vote))
        starts = np.maximum(boxes[kept, :2] * pixel, 0)
        sizes = np.minimum((boxes[kept, :2] + boxes[kept, 2:]) * pixel, image.shape[1::-1]) - starts
        boxes, inside = np.hstack([np.add(starts, (left, top)), sizes]), (sizes > 1).all(axis=1)
        names = np.array([yolox.CLASSES[label] for label in labels[kept[inside]].tolist()], dtype=np.object_)
        return Detections(boxes[inside], scores[kept[inside]], names)

    def _checked(self) -> tuple[OnnxRuntimeNetwork | OpenCVNetwork, np.ndarray]:
        check_choice(self.runtime, "runtime", yolox.RUNTIMES)
        check_scalar(self.size, "size", Integral, min_val=32, max_val=4096)
        for name in ("threshold", "max_overlap"):
            check_scalar(getattr(self, name), name, Real, min_val=0, max_val=1, include_boundaries="right")
        return yolox.RUNTIMES[self.runtime]("yolox"), _class_numbers(self.classes)


def people_detector() -> ObjectDetector:
    """Return what ``detector="people"`` means. People overlap more than most things do."""
    return ObjectDetector(max_overlap=0.6, vote=True)


@kernel
def _suppress(
    boxes: np.ndarray, scores: np.ndarray, labels: np.ndarray, max_overlap: float, vote: bool
) -> np.ndarray:
    """Return the boxes that no better one displaces, the best first. A `vote` changes those in place."""
    found, is_open, kept = boxes.copy(), np.ones(len(boxes), np.bool_), np.empty(len(boxes), np.int64)
    n_kept = 0
    while is_open.any():
        best = np.where(is_open, scores, -1.0).argmax()
        sums, total = np.zeros(4), 0.0
        for i in range(len(found)):
            if i == best or (labels[i] == labels[best] and overlap(found[best], found[i]) > max_overlap):
                is_open[i], total = False, total + scores[i]
                for k in range(4):
                    sums[k] += scores[i] * found[i, k]
        for k in range(4 * vote):
            boxes[best, k] = sums[k] / total
        kept[n_kept], n_kept = best, n_kept + 1
    return kept[:n_kept]


def _class_numbers(classes: str | Iterable[str] | None) -> np.ndarray:
    names = yolox.CLASSES if classes is None else [classes] if isinstance(classes, str) else list(classes)
    if not names:
        raise ValueError("classes is empty: name at least one, or give None for all.")
    for name in names:
        if name not in yolox.CLASSES:
            close = difflib.get_close_matches(str(name).lower(), yolox.CLASSES, n=1)
            hint = f" Did you mean {close[0]!r}?" if close else ""
            raise ValueError(
                f"There is no class {name!r}.{hint} The classes are: {', '.join(yolox.CLASSES)}."
            )
    return np.array([yolox.CLASSES.index(name) for name in names], np.int64)
