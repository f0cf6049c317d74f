"""Output files that never cost the user an input, another file or an earlier result."""

import io
import itertools
import os
import sys
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from ._files import make_private, put_in_place, real_path
from ._folders import IMAGE_SUFFIXES, VIDEO_SUFFIXES

STANDARD_OUTPUT = Path("-")
# The comment by which an annotated video is told from footage.
ANNOTATED = "Annotated by skappear"

_SNIFFED_BYTES = 2**16


def check_outputs(outputs: Iterable[Path], inputs: Iterable[Path]) -> None:
    """Refuse outputs that cannot be written, or that are an input or each other under any name."""
    outputs = list(outputs)
    existing = [path for path in outputs if path.exists()]
    for source in inputs:
        for path in existing:
            if source.exists() and path.samefile(source):
                raise ValueError(f"The output {path} is also an input; choose another name.")
    for index, path in enumerate(outputs):
        if real_path(path) in map(real_path, outputs[:index]):
            raise ValueError(f"Two outputs are both {path}; give each its own name.")
        if path.is_dir():
            raise IsADirectoryError(f"The output {path} is a folder; name a file.")
        if not path.parent.is_dir():
            raise FileNotFoundError(f"The folder {path.parent} does not exist, so {path} cannot be written.")
        if not os.access(path if path.exists() else path.parent, os.W_OK):
            raise PermissionError(f"There is no permission to write {path}.")


def check_text_output(path: Path) -> None:
    """Refuse to write text over a file that is not text, or under a video's, image's or gallery's name."""
    if path.suffix.lower() in {".npz", *IMAGE_SUFFIXES, *VIDEO_SUFFIXES}:
        raise ValueError(f"This output is text, so it cannot be called {path}; choose another name.")
    if b"\0" in _head(path):
        raise FileExistsError(f"{path} exists and is not text: choose another name, or delete it first.")


def check_annotated_output(path: Path) -> None:
    """Refuse to write an annotated video over any video but an earlier one of its kind."""
    if b"\0" in _head(path) and not is_annotated(path):
        raise FileExistsError(
            f"{path} exists and is not marked as an annotated video: choose another name, or delete it first."
        )


def is_annotated(path: Path) -> bool:
    """Whether a video or picture is marked as one that we drew on."""
    return ANNOTATED.encode() in _head(path)


def _head(path: Path) -> bytes:
    if not path.is_file():
        return b""
    with path.open("rb") as file:
        return file.read(_SNIFFED_BYTES)


@contextmanager
def staged(
    path: Path,
    is_worth_keeping: Callable[[], bool] = lambda: False,
    *,
    is_whole: Callable[[], bool] = lambda: True,
    private: bool = False,
) -> Iterator[Path]:
    """Yield where to write `path`, such that only a finished file replaces one that is there.

    A new file is written in place. A replacement is written as ``name.partial.ext``, and takes over
    when the block ends, if it `is_whole`. If the block fails or is interrupted, what it wrote is removed
    unless it `is_worth_keeping`. Only its owner can read a `private` file.
    """
    if path.exists() and not path.is_file():
        yield path  # A pipe or a device.
        return
    path = real_path(path)
    draft = _create_draft(path, private)
    kept = f"{path.name} is as it was; the results so far are in {draft.name}."
    try:
        yield draft
        if draft != path and is_whole():
            put_in_place(draft, path)
        elif draft != path:
            warnings.warn(kept, stacklevel=3)
    except BaseException as error:
        if not is_worth_keeping():
            draft.unlink(missing_ok=True)
        elif not isinstance(error, KeyboardInterrupt):
            error.add_note(f"(results so far: {draft.name})")
        elif draft != path:
            warnings.warn(kept, stacklevel=3)
        raise


def _create_draft(path: Path, private: bool) -> Path:
    further = (f".partial-{number}" for number in itertools.count(2))
    names = (path.with_stem(path.stem + mark) for mark in itertools.chain(["", ".partial"], further))
    draft = next(name for name in names if not os.path.lexists(name))
    draft.touch(0o600 if private else path.stat().st_mode if draft != path else 0o666, exist_ok=False)
    if private:
        make_private(draft)
    return draft


@contextmanager
def open_text(path: Path) -> Iterator[TextIO]:
    """Open `path` for rows of UTF-8; ``-`` is standard output. A full disk leaves whole rows."""
    if path == STANDARD_OUTPUT:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8", errors="replace", newline="")
        yield sys.stdout
        return
    try:
        # A file's name, which rows may hold, need not be valid Unicode.
        with path.open("w", encoding="utf-8", errors="replace", newline="") as file:
            yield file
    except OSError:
        if path.is_file():
            _drop_half_row(path)
        raise


def _drop_half_row(path: Path) -> None:
    with path.open("r+b") as file:
        start = file.seek(max(path.stat().st_size - _SNIFFED_BYTES, 0))
        file.truncate(start + file.read().rfind(b"\n") + 1)
