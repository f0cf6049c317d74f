"""A detector's boxes from a file, and whether they belong to a video."""

from pathlib import Path

import numpy as np

from ..geometry import look_like_corners
from ._boxes import mot_rows, open_mot
from ._columns import BoxFormat
from ._table import Table


class DetectionFile(dict[int, np.ndarray]):
    """Boxes ``(n, 5)``, as ``x, y, w, h, score``, by frame number; `read_detections` makes it.

    Looking up a frame that the file does not mention gives an empty array: nobody was seen.

    Attributes
    ----------
    path : Path
    labels : dict or None
        Each box's class, by frame number, if a header names such a column: whole numbers, or else text.
    """

    path: Path
    labels: dict[int, np.ndarray] | None = None
    _may_be_corners = False

    def __missing__(self, frame: int) -> np.ndarray:
        return np.empty((0, 5))

    @property
    def rows(self) -> np.ndarray:
        """The boxes of all frames."""
        return np.concatenate([np.empty((0, 5)), *self.values()])

    def scale_scores(self) -> float:
        """Bring percentages or unbounded scores to 0..1, and return the score that now counts as certain.

        That is their upper quartile. Scores that are already at most 1 are left as they are.
        """
        scores = self.rows[:, 4]
        if scores.max(initial=0) <= 1:
            return 1.0
        certain = max(float(np.percentile(scores, 75)), 1.0)
        for boxes in self.values():
            boxes[:, 4] = np.clip(boxes[:, 4] / certain, 0, 1)
        return certain

    def check_not_corners(self, frame_shape: tuple[int, ...]) -> None:
        """Refuse boxes that were taken for sizes by default, but in such a frame are plainly corners."""
        if self._may_be_corners and look_like_corners(self.rows[:, :4], frame_shape):
            raise ValueError(
                f"The boxes in {self.path} look like corners, x1,y1,x2,y2. Say so with --box-format xyxy or "
                "a header; if they are x,y,w,h after all, give --box-format xywh."
            )


def read_detections(path: str | Path, *, box_format: BoxFormat | None = None) -> DetectionFile:
    """Read a detector's boxes from MOTChallenge text, or from a table whose header names its columns.

    Parameters
    ----------
    path : path
    box_format : {"xywh", "xyxy"}, optional
        Whether a file with no header holds sizes, as it does by default, or far corners.

    Returns
    -------
    DetectionFile
        A dict of boxes ``(n, 5)`` by frame number. If every score is -1, which stands for none, they are 1.
    """
    table, layout = open_mot(path, box_format)
    rows = mot_rows(table, layout)
    if len(rows) and np.median(rows[:, 4:6], axis=0).min() <= 1:
        raise ValueError(
            f"Most boxes in {path} are at most a pixel wide or high. Give pixels, not shares of the frame, "
            "as frame,id,x,y,w,h,score or under a header that names the columns."
        )
    if (rows[:, 6] == -1).all():
        rows[:, 6] = 1
    order = np.argsort(rows[:, 0], kind="stable")
    frames, starts = np.unique(rows[order, 0].astype(int), return_index=True)

    def by_frame(values: np.ndarray) -> dict[int, np.ndarray]:
        return dict(zip(frames.tolist(), np.split(values[order], starts[1:]), strict=False))

    detections = DetectionFile(by_frame(rows[:, 2:7]))
    detections.path, detections._may_be_corners = table.path, layout.form is None
    if "class" in layout.places:
        detections.labels = by_frame(_labels(table, layout.places["class"]))
    return detections


def _labels(table: Table, place: int) -> np.ndarray:
    if table.is_numeric(place):
        numbers = table.numbers([place])[:, 0]
        table.require(
            np.isfinite(numbers) & (numbers == numbers.round()), "a class is a name or a whole number"
        )
        return numbers.astype(int)
    return np.array([fields[place] if place < len(fields) else "" for fields in table.rows.values()])
