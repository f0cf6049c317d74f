"""``skappear recognize``."""

import itertools
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from ._batch import run_all
from ._gallery_files import Gallery, open_gallery, open_pictures, require_gallery
from ._options import Run, Sources, option, with_run_options
from ._run import Follow, Job

if TYPE_CHECKING:
    from ..io import Video


@with_run_options
def recognize(
    gallery: Gallery,
    sources: Sources,
    run: Run,
    threshold: Annotated[
        float | None, option("Naming", "SCORE", "The match score that a name needs; see the score column.")
    ] = None,
    false_accept_rate: Annotated[
        float | None,
        option("Naming", "SHARE", "Or the share of strangers who may get a name, such as 0.001."),
    ] = None,
) -> None:
    """Name every face in videos or photos, or say "unknown"."""
    if threshold is not None and false_accept_rate is not None:
        raise ValueError("Give --threshold or --false-accept-rate, not both.")
    require_gallery(gallery)
    run_all(sources, run, _Recognition(gallery, threshold, false_accept_rate))


@dataclass
class _Recognition(Job):
    gallery: Path
    threshold: float | None
    false_accept_rate: float | None

    activity = "Recognising"
    has_names = True

    def open(self, source: str | list[str], **options: Any) -> "Video":
        return open_pictures(source, **options)

    def start(self, video: "Video") -> Follow:
        from ..results import Track

        faces = open_gallery(self.gallery).set_params(frame_rate=video.frame_rate)
        if self.threshold is not None or self.false_accept_rate is not None:
            faces.set_params(threshold=self.threshold, false_accept_rate=self.false_accept_rate)
        if not video.is_photos:
            return lambda frame: faces.update(frame.image, time=frame.time)
        # Each photo is a shot of its own, and each of its faces has an id.
        ids = itertools.count(1)
        return lambda photo: [
            (Track(box, 0.0, "visible", 1.0, None, next(ids), shot=photo.number), identity)
            for box, identity in faces.identify(photo.image)
        ]

    def finish(self, video: "Video", has_found: bool) -> None:
        if not has_found:
            raise ValueError(f"No face was found in {video.name}.")
