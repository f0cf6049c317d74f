"""``skappear enroll``, ``cast``, ``people``, ``rename`` and ``forget``: the commands that keep a gallery."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Option

from .._addresses import is_address
from ._common import DEFAULT_TIMEOUT, End, FrameRate, Source, Start, Timeout, parse_box, progress, say
from ._gallery_files import (
    Gallery,
    Name,
    check_picture,
    open_gallery,
    open_pictures,
    require_gallery,
    write_picture,
)

if TYPE_CHECKING:
    from ..identify import FaceIdentifier
    from ..io import Video

_CAMERA_SECONDS = 10.0
_INTERVALS_SHOWN = 8


def enroll(
    gallery: Gallery,
    name: Name,
    sources: Annotated[
        list[str],
        Argument(metavar="SOURCE...", help="Videos, photos, a folder of them, or a camera's number."),
    ],
    box: Annotated[
        str | None,
        Option(metavar="X,Y,W,H", help="Of several faces, the one that is first seen in this box."),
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
    force: Annotated[
        bool, Option("--force", help="Go on although the face resembles someone else, or not this name.")
    ] = False,
    embedder: Annotated[
        Literal["sface", "none"] | None,
        Option(help="For a new gallery: the SFace network, which is the default, or texture alone."),
    ] = None,
    prior: Annotated[
        Path | None,
        Option(metavar="FILE", help="For a new gallery: a saved prior, in place of the shipped one."),
    ] = None,
    timeout: Timeout = DEFAULT_TIMEOUT,
) -> None:
    """Learn a person's face; a new gallery is created, and a known name learns more."""
    chosen = parse_box(box, "--box")
    if seconds is not None and not seconds > 0:
        raise ValueError(f"--seconds must be above 0; got {seconds:g}.")
    if chosen is not None and len(sources) > 1:
        raise ValueError("--box goes with one source; enrol the others in turn.")

    from ..io import IMAGE_SUFFIXES, VIDEO_SUFFIXES, check_outputs, lock_archive
    from ..persistence import save

    if Path(name).suffix.lower() in IMAGE_SUFFIXES | VIDEO_SUFFIXES or (
        Path(name).name != name and Path(name).exists()
    ):
        raise ValueError(f"{name} is a file, not a name. Give the person's name before the sources.")
    videos = _open_all(sources, start, seconds, timeout)
    check_outputs([gallery], [path for video in videos for path in video.paths])
    with lock_archive(gallery):
        faces = _open_or_create(gallery, embedder, prior)
        n_before = _n_frames(faces)
        for video in videos:
            with progress(video, "Enrolling") as frames:
                try:
                    faces.enroll(name, frames, chosen, force, photos=video.is_photos)
                except ValueError as error:
                    if len(videos) > 1:
                        error.add_note(f"The source was {video.name}.")
                    raise
        save(faces, gallery)
    say(f"Frames learned of {name}: {_n_frames(faces) - n_before}. People in {gallery}: {len(faces.names)}.")


def cast(
    source: Source,
    gallery: Annotated[Path, Argument(metavar="GALLERY", help="The new gallery's .npz file.")],
    picture: Annotated[
        Path | None,
        Option(metavar="FILE", help="The sheet of portraits; by default the gallery's name, as .png."),
    ] = None,
    start: Start = 0.0,
    end: End = None,
    frame_rate: FrameRate = None,
    timeout: Timeout = DEFAULT_TIMEOUT,
) -> None:
    """Find who appears, with nobody enrolled; write a gallery of unnamed people, and their portraits."""
    from ..identify import find_cast
    from ..io import check_outputs, lock_archive
    from ..persistence import save
    from ..viz import draw_cast

    def check_is_new(*paths: Path) -> None:
        for path in filter(Path.exists, paths):
            raise FileExistsError(f"{path} exists already: choose another name, or delete it first.")

    sheet = picture or gallery.with_suffix(".png")
    # Only a picture that was asked for by name may be replaced.
    check_is_new(gallery, *([] if picture else [sheet]))
    video = open_pictures(source, start=start, end=end, frame_rate=frame_rate, timeout=timeout)
    if video.is_live and end is None:
        raise ValueError("A live source never ends; give --end.")
    check_picture(sheet, video.paths)
    check_outputs([gallery, sheet], video.paths)
    with progress(video, "Finding the cast") as frames:
        faces, members = find_cast(frames, video.frame_rate, photos=video.is_photos)
    if not members:
        raise ValueError(f"No face was seen clearly enough in {video.name}.")
    with lock_archive(gallery):
        check_is_new(gallery)
        write_picture(draw_cast(members), sheet)
        save(faces, gallery)
    for member in members:
        spans = [f"{first:.1f}-{last:.1f} s" for first, last in member.intervals[:_INTERVALS_SHOWN]]
        spans += ["..."] * (len(member.intervals) > _INTERVALS_SHOWN)
        seen = "photos" if video.is_photos else f"frames\t{', '.join(spans)}"
        print(f"{member.name}\t{member.n_frames} {seen}")
    say(f'People in {gallery}: {len(members)}. See {sheet}, then: skappear rename {gallery} "person 1" NAME')


def people(
    gallery: Gallery,
    picture: Annotated[
        Path | None, Option(metavar="FILE", help="Draw everyone's mean face in each pose, as a .png.")
    ] = None,
) -> None:
    """List a gallery's people, with the frames and poses learned of each."""
    faces = open_gallery(gallery)
    if picture is not None:
        from ..viz import draw_gallery

        check_picture(picture, [gallery])
        write_picture(draw_gallery(faces), picture)
    for name in faces.names:
        counts = faces.people_[name].counts
        poses = ", ".join(f"{pose}: {n}" for pose, n in zip(faces.pose_names, counts, strict=True))
        print(f"{name}\t{counts.sum()} frames\t{poses}")
    if not faces.names:
        say(f"Nobody is enrolled in {gallery}.")
    elif faces.embedder is None:
        say(
            "This gallery has no embedder, so it knows people only before the camera that enrolled them. For "
            "SFace's accuracy, enroll them again from their photos or clips, into a new gallery."
        )


def rename(
    gallery: Gallery,
    name: Name,
    new_name: Annotated[str, Argument(metavar="NEW_NAME", help="If it is enrolled too, the two are merged.")],
) -> None:
    """Give a person another name, or merge them with someone who is enrolled."""
    with _changing(gallery) as faces:
        n_before = len(faces.names)
        faces.rename(name, new_name)
    done = f"Merged {name} into" if len(faces.names) < n_before else f"Renamed {name} to"
    say(f"{done} {new_name}. People in {gallery}: {len(faces.names)}.")


def forget(gallery: Gallery, name: Name) -> None:
    """Remove a person, and all that was learned of them."""
    with _changing(gallery) as faces:
        faces.forget(name)
    say(f"Forgot {name}. People in {gallery}: {len(faces.names)}.")


@contextmanager
def _changing(gallery: Path) -> Iterator["FaceIdentifier"]:
    from ..io import check_outputs, lock_archive
    from ..persistence import save

    require_gallery(gallery)
    check_outputs([gallery], [])
    with lock_archive(gallery):
        faces = open_gallery(gallery)
        yield faces
        save(faces, gallery)


def _open_all(sources: list[str], start: float, seconds: float | None, timeout: float) -> list["Video"]:
    """Open each clip, folder or camera by itself, and the photos together."""
    from ..io import IMAGE_SUFFIXES, list_photos, read_video

    photos = [
        source
        for source in sources
        if not is_address(source) and Path(source).suffix.lower() in IMAGE_SUFFIXES
    ]
    videos = [read_video(photos if len(photos) > 1 else photos[0])] if photos else []
    for source in sources:
        if source not in photos:
            is_folder = not is_address(source) and Path(source).is_dir()
            video = read_video(list_photos(source) if is_folder else source, start=start, timeout=timeout)
            if length := seconds or (_CAMERA_SECONDS if video.is_live else None):
                video.stop_at(start + length)
            videos.append(video)
    return videos


def _open_or_create(gallery: Path, embedder: str | None, prior_file: Path | None) -> "FaceIdentifier":
    from ..identify import FaceIdentifier
    from ..manifold import PosePrior
    from ..persistence import load

    prior = "face" if prior_file is None else load(prior_file)
    if prior_file is not None and not isinstance(prior, PosePrior):
        raise ValueError(
            f"{prior_file} holds a {type(prior).__name__}; save a manifold's to_prior() instead."
        )
    if not gallery.exists():
        return FaceIdentifier(prior, embedder=None if embedder == "none" else "sface")
    faces = open_gallery(gallery)
    for option, differs in (
        ("prior", prior_file is not None and faces.prior != prior),
        ("embedder", embedder is not None and (embedder == "none") != (faces.embedder is None)),
    ):
        if differs:
            raise ValueError(
                f"{gallery} was started with another {option}: leave out --{option}, or name a new gallery."
            )
    return faces


def _n_frames(faces: "FaceIdentifier") -> int:
    return sum(int(portraits.counts.sum()) for portraits in getattr(faces, "people_", {}).values())
