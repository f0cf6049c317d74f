"""Who was seen, when and where."""

import base64
import io
import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from importlib import resources
from typing import TYPE_CHECKING

import cv2
import numpy as np

from ..analysis import Crossing, LineCounter, Stay, Zone
from ..geometry import Box, box_to_window, crop, rescale_box, to_bgr
from ..io import Result, TimedFrame, split_result
from ._overlay import track_colour

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_THUMBNAIL_SIDE = 96
# A thumbnail is replaced only by a clearly better view, so that few frames pay for one.
_BETTER_VIEW = 1.1
# A path gains a point each time the target has moved this share of its width.
_PATH_STEP = 0.25
_MOST_LABELLED_PATHS = 60


@dataclass
class Sighting:
    """One track while it was visible: times in seconds, a JPEG `thumbnail`, and the `path` of its feet."""

    id: int
    first_seen: float
    last_seen: float = 0.0
    n_frames: int = 0
    name: str | None = None
    label: str | int | None = None
    thumbnail: bytes = field(default=b"", repr=False)
    path: list[tuple[float, float]] = field(default_factory=list, repr=False)
    _view_quality: float = field(default=-1.0, repr=False)

    def _see(self, frame: TimedFrame, box: Box, confidence: float, first_shape: tuple[int, ...]) -> None:
        # Paths are drawn on the first frame, whose resolution may be another.
        x, y, w, h = rescale_box(box, frame.image.shape, first_shape)
        self.last_seen, self.n_frames = frame.time, self.n_frames + 1
        if not self.path or math.dist(self.path[-1], (x + w / 2, y + h)) > _PATH_STEP * w:
            self.path.append((x + w / 2, y + h))
        if confidence * math.sqrt(w * h) > _BETTER_VIEW * self._view_quality:
            self._view_quality = confidence * math.sqrt(w * h)
            width, height = (math.ceil(_THUMBNAIL_SIDE * side / max(w, h)) for side in (w, h))
            view = crop(frame.image, box_to_window(box) * (1, 1, 1.1, 1.1, 1), (width, height))
            self.thumbnail = cv2.imencode(".jpg", view)[1].tobytes()


class TrackSummary:
    """Gathers a `Sighting` for each track, in `sightings` by id."""

    def __init__(self) -> None:
        self.sightings: dict[int, Sighting] = {}
        self._background: np.ndarray | None = None
        self._start = self._end = 0.0

    def add(self, frame: TimedFrame, results: Iterable[Result]) -> None:
        """Take in one frame's results.

        Parameters
        ----------
        frame : TimedFrame
        results : iterable of Track, or of (Track, Identity)
        """
        if self._background is None:
            self._background = to_bgr(frame.image)[..., ::-1].copy()
            self._start = frame.time
        self._end = frame.time
        for track, identity in map(split_result, results):
            if track.status == "visible":
                sighting = self.sightings.setdefault(track.id, Sighting(track.id, frame.time))
                sighting.label = track.label
                sighting._see(frame, track.box, track.confidence, self._background.shape)
                if identity is not None and identity.status == "known":
                    sighting.name = str(identity.label)

    def plot_paths(self, ax: "Axes") -> None:
        """Draw every path over the first frame, with its id where it ends.

        Parameters
        ----------
        ax : Axes
        """
        from matplotlib.collections import LineCollection

        sightings = list(self.sightings.values())
        colours = [tuple(value / 255 for value in track_colour(each.id)[::-1]) for each in sightings]
        if self._background is not None:
            height, width = self._background.shape[:2]
            ax.imshow(self._background // 2, extent=(0, width, height, 0))
        paths = LineCollection([each.path for each in sightings], colors=colours, linewidths=1.5)
        ax.add_collection(paths, autolim=False)
        if len(sightings) <= _MOST_LABELLED_PATHS:
            for each, colour in zip(sightings, colours, strict=True):
                tab = {"boxstyle": "round,pad=0.2", "color": colour}
                ax.text(
                    *each.path[-1], str(each.id), size=8, ha="center", va="center", bbox=tab, clip_on=True
                )
        ax.set_axis_off()

    def to_html(
        self,
        title: str = "Tracks",
        stays: Sequence[Stay] = (),
        crossings: Sequence[Crossing] = (),
        counter: LineCounter | None = None,
        zone: Zone | None = None,
    ) -> str:
        """Return one self-contained page: the plot of paths, and a row with a thumbnail for each track.

        Parameters
        ----------
        title : str, default="Tracks"
        stays : sequence of Stay, optional
        crossings : sequence of Crossing, optional
        counter : LineCounter, optional
            The line that was crossed.
        zone : Zone, optional
            Where the stays lie.

        Returns
        -------
        str
        """
        import jinja2
        from matplotlib.figure import Figure

        figure, plot = Figure(figsize=(10, 7)), io.BytesIO()
        self.plot_paths(ax := figure.subplots())
        ax.set_autoscale_on(False)
        if counter is not None:
            ax.plot(*counter.ends.T, color="white", linewidth=2.5)
        if zone is not None:
            ax.fill(*zone.corners.T, facecolor=(1, 1, 1, 0.15), edgecolor="white", linewidth=1.5)
        stays_by_id = defaultdict(list)
        for stay in stays:
            stays_by_id[stay.id].append(stay)
        figure.savefig(plot, format="jpg", dpi=120, bbox_inches="tight", pad_inches=0)
        pages = jinja2.Environment(autoescape=True)
        pages.filters.update(jpeg=_jpeg_address, clock=_clock, colour=_css_colour)
        template = pages.from_string((resources.files(__package__) / "summary.html.jinja").read_text("utf-8"))
        return template.render(
            title=title,
            paths=plot.getvalue(),
            sightings=list(self.sightings.values()),
            stays=stays_by_id,
            n_stays=len(stays),
            start=self._start,
            span=(max([self._end, *(stay.end for stay in stays)]) - self._start) or 1,
            crossings=crossings,
            counts=counter and counter.counts,
            has_zone=zone is not None,
        )


def _jpeg_address(jpeg: bytes) -> str:
    return f"data:image/jpeg;base64,{base64.b64encode(jpeg).decode()}"


def _css_colour(track_id: int) -> str:
    return f"#{bytes(track_colour(track_id)[::-1]).hex()}"


def _clock(seconds: float) -> str:
    minutes, tenths = divmod(round(10 * seconds), 600)
    return f"{minutes // 60}:{minutes % 60:02}:{tenths / 10:04.1f}"
