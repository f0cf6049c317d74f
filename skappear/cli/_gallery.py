"""``skappear enroll``, ``recognize``, ``people`` and ``forget``."""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from ._common import (
    AnnotatedVideo,
    End,
    FrameRate,
    Output,
    Show,
    Source,
    Start,
    Summary,
    output_or_terminal,
    parse_box,
    progress,
    say,
)

if TYPE_CHECKING:
    from ..identify import FaceIdentifier
    from ..io import Video

Gallery = Annotated[Path, Argument(metavar="GALLERY", help="The gallery's .npz file.")]
Name = Annotated[str, Argument(metavar="NAME", help="The person's name.")]

_CAMERA_SECONDS = 10.0


def enroll(
    gallery: Gallery,
    name: Name,
    sources: Annotated[
        list[str],
        Argument(metavar="SOURCE...", help="Videos, photos, a folder of them, or a camera's number."),
    ],
    box: Annotated[
        str | None,
        Option(metavar="X,Y,W,H", help="Of several faces, the one in this box of the first frame."),
    ] = None,
    start: Start = 0.0,
    seconds: Annotated[
        float | None,
        Option(
            "--seconds",
            metavar="SECONDS",
            help=f"Learn for this long; a camera's default is {_CAMERA_SECONDS:g}.",
        ),
    ] = None,
    prior: Annotated[
        Path | None,
        Option(metavar="FILE", help="For a new gallery: a saved prior, in place of the shipped one."),
    ] = None,
) -> None:
    """Learn a person's face; a new gallery is created, and a known name learns more."""
    chosen = parse_box(box, "--box")
    if seconds is not None and not seconds > 0:
        raise ValueError(f"--seconds must be above 0; got {seconds:g}.")
    if chosen is not None and len(sources) > 1:
        raise ValueError("--box goes with one source; enrol the others in turn.")

    from ..io import check_outputs, lock_archive
    from ..persistence import save

    videos = _open_all(sources, start, seconds)
    check_outputs([gallery], [path for video in videos for path in video.paths])
    with lock_archive(gallery):
        faces = _open_or_create(gallery, prior)
        n_before = _n_frames(faces)
        for video in videos:
            with progress(video, "Enrolling") as frames:
                try:
                    faces.enroll(name, frames, chosen)
                except ValueError as error:
                    if len(videos) > 1:
                        error.add_note(f"The source was {video.name}.")
                    raise
        save(faces, gallery)
    say(f"Frames learned of {name}: {_n_frames(faces) - n_before}. People in {gallery}: {len(faces.names)}.")


def recognize(
    gallery: Gallery,
    source: Source,
    start: Start = 0.0,
    end: End = None,
    frame_rate: FrameRate = None,
    output: Output = None,
    video: AnnotatedVideo = None,
    summary: Summary = None,
    show: Show = False,
) -> None:
    """Follow every face, and name it or say "unknown"."""
    from ..io import read_video
    from ..viz import Recorder

    footage = read_video(source, start=start, end=end, frame_rate=frame_rate)
    faces = _open(gallery).set_params(frame_rate=footage.frame_rate)
    output = output_or_terminal(output, video, summary, show)
    recorder = Recorder(
        footage,
        output=output,
        format="csv",
        annotated=video,
        summary=summary,
        show=show,
        names=True,
        inputs=[gallery],
    )
    seen = Counter[str]()
    with progress(footage, "Recognising") as frames, recorder:
        for frame in frames:
            results = faces.update(frame.image, time=frame.time)
            seen.update({identity.label or identity.status for _, identity in results})
            recorder.add(frame, results)
        if not seen:
            raise ValueError(f"No face was found in {footage.name}.")
    say(f"Frames: {recorder.n_frames}. " + ", ".join(f"{name}: {n}" for name, n in seen.most_common()) + ".")


def people(
    gallery: Gallery,
    picture: Annotated[
        Path | None, Option(metavar="FILE", help="Draw everyone's mean face in each pose, as a .png.")
    ] = None,
) -> None:
    """List a gallery's people, with the frames and poses learned of each."""
    from ..io import check_outputs, staged
    from ..viz import draw_gallery

    faces = _open(gallery)
    if picture is not None:
        import cv2

        if picture.suffix.lower() != ".png":
            raise ValueError(f"--picture writes a .png file; got {picture}.")
        check_outputs([picture], [gallery])
        with staged(picture) as draft:
            draft.touch(mode=0o600)
            draft.write_bytes(cv2.imencode(".png", draw_gallery(faces))[1].tobytes())
    for name in faces.names:
        counts = faces.people_[name].counts
        poses = ", ".join(f"{pose}: {n}" for pose, n in zip(faces.pose_names, counts, strict=True))
        print(f"{name}\t{counts.sum()} frames\t{poses}")
    if not faces.names:
        say(f"Nobody is enrolled in {gallery}.")


def forget(gallery: Gallery, name: Name) -> None:
    """Remove a person, and all that was learned of them."""
    from ..io import check_outputs, lock_archive
    from ..persistence import save

    _require(gallery)
    check_outputs([gallery], [])
    with lock_archive(gallery):
        faces = _open(gallery).forget(name)
        save(faces, gallery)
    say(f"Forgot {name}. People in {gallery}: {len(faces.names)}.")


def _open_all(sources: list[str], start: float, seconds: float | None) -> list["Video"]:
    """Open each clip, folder or camera by itself, and the photos together."""
    from ..io import IMAGE_SUFFIXES, read_video

    photos = [source for source in sources if Path(source).suffix.lower() in IMAGE_SUFFIXES]
    videos = [read_video(photos)] if photos else []
    for source in sources:
        if source not in photos:
            is_camera = source.isdecimal() and not Path(source).exists()
            length = seconds or (_CAMERA_SECONDS if is_camera else None)
            videos.append(read_video(source, start=start, end=length and start + length))
    return videos


def _require(gallery: Path) -> None:
    if not gallery.is_file():
        raise FileNotFoundError(f"There is no gallery {gallery}; skappear enroll makes one.")


def _open(gallery: Path) -> "FaceIdentifier":
    from ..identify import FaceIdentifier
    from ..persistence import load

    _require(gallery)
    faces = load(gallery)
    if not isinstance(faces, FaceIdentifier):
        raise ValueError(f"{gallery} holds a {type(faces).__name__}, not a gallery.")
    return faces


def _open_or_create(gallery: Path, prior_file: Path | None) -> "FaceIdentifier":
    from ..identify import FaceIdentifier
    from ..manifold import PosePrior
    from ..persistence import load

    prior = "face" if prior_file is None else load(prior_file)
    if prior_file is not None and not isinstance(prior, PosePrior):
        raise ValueError(
            f"{prior_file} holds a {type(prior).__name__}; save a manifold's to_prior() instead."
        )
    if not gallery.exists():
        return FaceIdentifier(prior)
    faces = _open(gallery)
    if prior_file is not None and faces.prior != prior:
        raise ValueError(
            f"{gallery} was started with another prior: leave out --prior, or name a new gallery."
        )
    return faces


def _n_frames(faces: "FaceIdentifier") -> int:
    return sum(int(faces.people_[name].counts.sum()) for name in faces.names)
