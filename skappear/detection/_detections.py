"""One frame's detections, from any detector, and tracks in the form that supervision takes."""

import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from .._validation import check_choice
from ..geometry import MAX_FRAME_SIDE, look_like_corners
from ..networks.yolox import CLASSES
from ..results import Track

_COLUMNS = {"xywh": "x, y, w, h", "xyxy": "x1, y1, x2, y2"}
_MAX_DETECTIONS = 2000
# Libraries clip boxes to the frame, which can flatten one. It keeps its row, with a side too small to track.
_LEAST_SIDE = 1e-3


@dataclass(frozen=True, eq=False)
class Detections:
    """What a detector found in one frame. As an array, it is rows of x, y, w, h, score.

    An index, a slice or a mask selects detections, and gives `Detections` again.

    Attributes
    ----------
    boxes : ndarray (n, 4)
        x, y, w, h in pixels.
    scores : ndarray (n,)
    labels : ndarray (n,) or None
        Each one's class: its name if that is known, or else its number.
    embeddings : ndarray (n, d) or None
        A vector for each, by which to know it again.

    Examples
    --------
    >>> found = as_detections([[10, 20, 40, 100, 0.9], [50, 20, 70, 80, 0.2]], box_format="xyxy")
    >>> np.asarray(found[found.scores > 0.5]).tolist()
    [[10.0, 20.0, 30.0, 80.0, 0.9]]
    """

    boxes: np.ndarray
    scores: np.ndarray
    labels: np.ndarray | None = None
    embeddings: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.boxes)

    def __getitem__(self, index: int | slice | ArrayLike) -> "Detections":
        rows = np.atleast_1d(np.arange(len(self))[index])  # type: ignore[index]
        return replace(self, **{name: part[rows] for name, part in vars(self).items() if part is not None})

    def __iter__(self) -> Iterator["Detections"]:
        return (self[i] for i in range(len(self)))

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> np.ndarray:
        return np.asarray(np.column_stack([self.boxes, self.scores]), dtype=dtype)


def as_detections(
    detections: Any,
    box_format: str = "xywh",
    frame_shape: tuple[int, ...] | None = None,
    embeddings: ArrayLike | None = None,
) -> Detections:
    """Check any detector's output for one frame, and return it as `Detections` in the same order.

    Parameters
    ----------
    detections : array, Detections, or an object with ``xyxy``
        Rows of a box and a score; boxes with no score are certain. supervision's ``Detections`` and
        Ultralytics' ``Boxes`` and ``Results`` are read by their attributes.
    box_format : {"xywh", "xyxy"}
        Whether a plain array holds sizes or far corners.
    frame_shape : tuple, optional
        With it, boxes that are plainly corners, or plainly for a larger frame, are refused.
    embeddings : array (n, d), optional
        A vector for each detection.

    Returns
    -------
    Detections
    """
    check_choice(box_format, "box_format", _COLUMNS)
    labels, is_plain = None, False
    if isinstance(detections, Detections):
        box_format, rows, labels = "xywh", _rows(detections, "xywh"), detections.labels
        embeddings = detections.embeddings if embeddings is None else embeddings
    elif hasattr(getattr(detections, "boxes", detections), "xyxy"):
        box_format, (rows, labels) = "xywh", _read_attributes(detections)
    else:
        rows, is_plain = _rows(detections, box_format), True
    boxes = rows[:, :4]
    if box_format == "xyxy":
        boxes = np.hstack([boxes[:, :2], boxes[:, 2:] - boxes[:, :2]])
    if len(rows):
        _check_values(rows, boxes, box_format)
        if is_plain and boxes[:, 2:].max() <= 1:
            raise ValueError(f"{_wanted(box_format)}, in pixels; these look like shares of the frame's size.")
        if frame_shape is not None:
            _check_fit(boxes, frame_shape, may_be_corners=is_plain and box_format == "xywh")
    if labels is not None:
        labels = np.array(_to_list(labels), dtype=object)
        if labels.shape != (len(rows),):
            raise ValueError(f"There are {len(rows)} detections, but their labels have shape {labels.shape}.")
    return Detections(boxes, rows[:, 4], labels, _checked_embeddings(embeddings, len(rows)))


def to_supervision(tracks: Iterable[Track]) -> Any:
    """Return one frame's tracks as supervision's ``Detections``, for its annotators and zones.

    Parameters
    ----------
    tracks : iterable of Track
        All are converted: leave out the hidden ones if they should not be drawn or counted.

    Returns
    -------
    supervision.Detections
        With ``tracker_id``, ``confidence``, ``class_id``, and ``class_name`` and ``status`` in ``data``.
        A class with a name has its number among COCO's 80, or else a number above those.
    """
    try:
        import supervision
    except ImportError as error:
        raise ImportError('to_supervision needs supervision: pip install "skappear[supervision]"') from error
    tracks = list(tracks)
    boxes = np.array([track.box for track in tracks], dtype=float).reshape(-1, 4)
    names = ["" if track.label is None else str(track.label) for track in tracks]
    return supervision.Detections(
        xyxy=np.hstack([boxes[:, :2], boxes[:, :2] + boxes[:, 2:]]),
        confidence=np.array([track.confidence for track in tracks], dtype=float),
        class_id=np.array([_class_id(track.label) for track in tracks], dtype=int),
        tracker_id=np.array([track.id for track in tracks], dtype=int),
        data={"class_name": np.array(names, str), "status": np.array([t.status for t in tracks], str)},
    )


def _class_id(label: str | int | None) -> int:
    if not isinstance(label, str):
        return label or 0
    # A checksum is the same in every frame and every run, so a class keeps its colour.
    return CLASSES.index(label) if label in CLASSES else len(CLASSES) + zlib.crc32(label.encode()) % 2**24


def _wanted(box_format: str) -> str:
    return f"Detections are an (n, 5) array of {_COLUMNS[box_format]}, score, or (n, 4) boxes"


def _to_list(values: Any) -> Any:
    # Unlike NumPy's conversion, a tensor's own works on any device and with gradients.
    return values.tolist() if hasattr(values, "tolist") else values


def _to_floats(values: Any) -> np.ndarray:
    return np.array(values if isinstance(values, np.ndarray) else _to_list(values), dtype=float)


def _rows(detections: Any, box_format: str) -> np.ndarray:
    try:
        rows = _to_floats(detections)
    except (TypeError, ValueError):
        raise ValueError(f"{_wanted(box_format)}; these are not numbers in rows of one length.") from None
    if rows.ndim and len(rows) == 0:
        return np.empty((0, 5))
    if rows.ndim != 2 or rows.shape[1] not in (4, 5):
        raise ValueError(f"{_wanted(box_format)}; got shape {rows.shape}.")
    if len(rows) > _MAX_DETECTIONS:
        raise ValueError(f"A frame is limited to {_MAX_DETECTIONS} detections; got {len(rows)}.")
    return rows if rows.shape[1] == 5 else np.column_stack([rows, np.ones(len(rows))])


def _read_attributes(detections: Any) -> tuple[np.ndarray, Any]:
    """Return the rows of x, y, w, h, score and the labels of supervision's or Ultralytics' detections."""
    source = getattr(detections, "boxes", detections)
    rows = _rows(source.xyxy, "xyxy")
    rows[:, 2:4] -= rows[:, :2]
    rows[:, 2:4][rows[:, 2:4] == 0] = _LEAST_SIDE
    scores = getattr(source, "confidence", getattr(source, "conf", None))
    if scores is not None:
        rows[:, 4] = _to_floats(scores)
    data = getattr(source, "data", None)
    if isinstance(data, dict) and "class_name" in data:
        return rows, data["class_name"]
    numbers = getattr(source, "class_id", getattr(source, "cls", None))
    if numbers is None:
        return rows, None
    names = getattr(detections, "names", {})
    return rows, [names.get(number, number) for number in map(int, _to_list(numbers))]


def _check_values(rows: np.ndarray, boxes: np.ndarray, box_format: str) -> None:
    if np.abs(rows).max() <= 4 * MAX_FRAME_SIDE and boxes[:, 2:].min() > 0:
        return
    for faulty, fault in (
        (~np.isfinite(rows).all(axis=1), "holds NaN or infinity"),
        ((boxes[:, 2:] <= 0).any(axis=1), "has no width or height"),
        ((np.abs(boxes) > 4 * MAX_FRAME_SIDE).any(axis=1), "is larger than any frame"),
    ):
        if faulty.any():
            index = faulty.argmax()
            raise ValueError(
                f"Detection {index}, {tuple(rows[index].tolist())}, {fault}. {_wanted(box_format)}."
            )


def _check_fit(boxes: np.ndarray, frame_shape: tuple[int, ...], may_be_corners: bool) -> None:
    """A true box may overrun the frame, and an error ends the run, so the evidence must be strong."""
    height, width = frame_shape[:2]
    starts, sizes = boxes[:, :2], boxes[:, 2:]
    # Someone close to the lens can overrun the frame alone, but hardly with their centre.
    if (
        may_be_corners
        and look_like_corners(boxes, frame_shape)
        and (sizes <= (width + 1, height + 1)).all()
        and (len(boxes) > 1 or (starts + sizes / 2 > (width, height)).all())
    ):
        raise ValueError(
            f"These detections look like corners, x1, y1, x2, y2, in the {width}x{height} frame. Give "
            'x, y, w, h, or pass box_format="xyxy".'
        )
    n_beyond = np.count_nonzero((starts[:, 0] >= width) | (starts[:, 1] >= height))
    if n_beyond > max(len(boxes) / 2, 2):
        raise ValueError(
            f"{n_beyond} of {len(boxes)} detections lie outside the {width}x{height} frame. Were they made "
            "for a larger one?"
        )


def _checked_embeddings(embeddings: ArrayLike | None, n_detections: int) -> np.ndarray | None:
    if embeddings is None:
        return None
    vectors = _to_floats(embeddings)
    if n_detections == 0 == vectors.size:
        return None
    if vectors.ndim != 2 or len(vectors) != n_detections or vectors.size == 0:
        raise ValueError(
            f"embeddings needs a row for each of {n_detections} detections; got {vectors.shape}."
        )
    if not np.isfinite(vectors).all():
        raise ValueError("embeddings holds NaN or infinity.")
    return vectors
