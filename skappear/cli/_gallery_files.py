"""Opening galleries and their sources, for the commands on faces."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument

if TYPE_CHECKING:
    import numpy as np

    from ..identify import FaceIdentifier
    from ..io import Video

Gallery = Annotated[Path, Argument(metavar="GALLERY", help="The gallery's .npz file.")]
Name = Annotated[str, Argument(metavar="NAME", help="The person's name.")]


def require_gallery(gallery: Path) -> None:
    if not gallery.is_file():
        raise FileNotFoundError(f"There is no gallery {gallery}; skappear enroll makes one.")


def open_gallery(gallery: Path) -> "FaceIdentifier":
    from ..identify import FaceIdentifier
    from ..persistence import load

    require_gallery(gallery)
    faces = load(gallery)
    if not isinstance(faces, FaceIdentifier):
        raise ValueError(f"{gallery} holds a {type(faces).__name__}, not a gallery.")
    return faces


def open_pictures(source: str | list[str], **options: Any) -> "Video":
    """Open a source as `read_video` does, but leave out none of a folder of photos."""
    from ..io import list_photos, read_video

    video = read_video(source, **options)
    if video.is_photos and isinstance(source, str) and Path(source).is_dir():
        video = read_video(list_photos(source), **options)
        video.name = source
    return video


def check_picture(picture: Path, inputs: list[Path]) -> None:
    from ..io import check_outputs

    if picture.suffix.lower() != ".png":
        raise ValueError(f"--picture writes a .png file; got {picture}.")
    check_outputs([picture], inputs)


def write_picture(image: "np.ndarray", picture: Path) -> None:
    import cv2

    from ..io import staged

    with staged(picture, private=True) as draft:
        draft.write_bytes(cv2.imencode(".png", image)[1].tobytes())
