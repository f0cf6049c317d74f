"""Which images of a folder are read, and in what order."""

import re
from collections import Counter
from pathlib import Path

IMAGE_SUFFIXES = {
    *(".avif", ".bmp", ".heic", ".heif", ".jfif", ".jpeg", ".jpg"),
    *(".pgm", ".png", ".pnm", ".ppm", ".tif", ".tiff", ".webp"),
}
VIDEO_SUFFIXES = {
    *(".3gp", ".avi", ".flv", ".h264", ".hevc", ".m2ts", ".m4v", ".mkv", ".mov"),
    *(".mp4", ".mpeg", ".mpg", ".mts", ".ogv", ".ts", ".webm", ".wmv"),
}

# Where OTB and MOTChallenge sequences keep their frames.
FRAME_FOLDERS = ("img", "img1")


def list_photos(folder: str | Path) -> list[Path]:
    """Return every image of a folder, or of its ``img`` or ``img1``, with ``2.png`` before ``10.png``.

    Parameters
    ----------
    folder : path

    Returns
    -------
    list of Path
    """
    folder = Path(folder)
    for place in [*(folder / name for name in FRAME_FOLDERS), folder]:
        if place.is_dir() and (images := _files_in(place, IMAGE_SUFFIXES)):
            break
    else:
        kinds = ", ".join(sorted(IMAGE_SUFFIXES))
        raise ValueError(f"The folder {folder} holds no images ({kinds}). For a video, name its file.")
    # So few images beside videos are their thumbnails.
    if len(videos := _files_in(place, VIDEO_SUFFIXES)) >= len(images):
        raise ValueError(f"{place} is a folder of videos, such as {videos[0].name}: name the file to read.")
    return images


def split_strays(images: list[Path]) -> tuple[list[Path], list[Path]]:
    """Return the numbered frames among `images`, and the few others: ``cover.png``, ``12 (copy).png``."""
    strays = unnumbered(images)
    if len(strays) >= len(images) / 3:
        return images, []
    return [path for path in images if path not in strays], sorted(strays)


def unnumbered(images: list[Path]) -> set[Path]:
    """Return the images whose names have no number, or which no other name is like, numbers aside."""
    patterns = {path: re.sub(r"\d+", "0", path.stem.casefold()) for path in images}
    counts = Counter(patterns.values())
    return {path for path, pattern in patterns.items() if counts[pattern] == 1 or "0" not in pattern}


def _files_in(folder: Path, suffixes: set[str]) -> list[Path]:
    files = [
        path
        for path in folder.iterdir()
        if path.suffix.lower() in suffixes and not path.name.startswith(".") and path.is_file()
    ]
    return sorted(files, key=_natural_order)


def _natural_order(path: Path) -> tuple[list[str | int], str]:
    parts = re.split(r"(\d+)", path.stem.casefold())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)], path.name
