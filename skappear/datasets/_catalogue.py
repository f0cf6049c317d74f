"""Where data sets lie, and their entries by name."""

import csv
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TypeVar

Entry = TypeVar("Entry")
Location = str | os.PathLike[str] | None


class Catalogue(Mapping[str, Entry]):
    """Entries that load when looked up, so that a damaged one does not keep the others from use."""

    def __init__(self, loaders: Mapping[str, Callable[[], Entry]]) -> None:
        self._loaders = loaders

    def __getitem__(self, name: str) -> Entry:
        return self._loaders[name]()

    def __contains__(self, name: object) -> bool:
        return name in self._loaders

    def __iter__(self) -> Iterator[str]:
        return iter(self._loaders)

    def __len__(self) -> int:
        return len(self._loaders)


def locate(path: Location, default: str) -> Path:
    """Return `path`, or else `default` within the folder that ``SKAPPEAR_DATA`` names."""
    if path is None:
        if not (home := os.environ.get("SKAPPEAR_DATA")):
            raise FileNotFoundError(
                f"Give the data set's path, or set SKAPPEAR_DATA to the folder with {default}."
            )
        path = Path(home, default)
    if not Path(path).exists():
        raise FileNotFoundError(f"There is no data set at {path}.")
    return Path(path).absolute()


def find(root: Path, pattern: str) -> list[Path]:
    """Return the files matching `pattern` in `root` and up to two levels of folders below it."""
    files = [file for depth in range(3) for file in sorted(root.glob("*/" * depth + pattern))]
    if not files:
        raise FileNotFoundError(f"{root} holds no {pattern}.")
    return files


def find_in_sets(path: Location, sets: Sequence[str] | None, default: str, pattern: str) -> dict[Path, str]:
    """Return the files matching `pattern`, each with the name of its set.

    `sets` are folders of `path`, or of ``SKAPPEAR_DATA``. With none, `path` itself is the one set.
    """
    names = [sets] if isinstance(sets, str) else sets or ()
    roots = [locate(path and Path(path, name), name) for name in names] or [locate(path, default)]
    return {file: root.name for root in roots for file in find(root, pattern)}


def fold_of(folder: Path) -> int | None:
    """Return the fold that the nearest ``folds.csv`` above a sequence's `folder` gives it, if any."""
    folder = Path(os.path.normpath(folder))
    file = next((above / "folds.csv" for above in folder.parents if (above / "folds.csv").is_file()), None)
    if file is None:
        return None
    rows = csv.DictReader(file.read_text("utf-8-sig").splitlines())
    try:
        return {file.parent / row["sequence"].strip(): int(row["fold"]) for row in rows}.get(folder)
    except (KeyError, TypeError, ValueError):
        raise ValueError(f"{file} needs the columns sequence,fold: a folder and a whole number.") from None


def unique_names(folders: list[Path]) -> dict[Path, str]:
    """Name each folder as it is called, or by its path from the folder of all where two are called alike."""
    names, root = [folder.name for folder in dict.fromkeys(folders)], os.path.commonpath(folders)
    return {f: f.name if names.count(f.name) == 1 else f.relative_to(root).as_posix() for f in folders}
