"""Digests that change whenever a saved result could: with settings, input files, code or libraries."""

import hashlib
import io
import os
import site
import sys
import sysconfig
from pathlib import Path
from typing import Any

import cloudpickle

import skappear


def fingerprint(value: Any) -> str:
    """Digest `value`, with the size and date of every file or folder that it names."""
    buffer = io.BytesIO()
    _StampingPickler(buffer).dump(value)
    return hashlib.sha256(buffer.getbuffer()).hexdigest()


def code_fingerprint() -> str:
    """Digest skappear, the user's own imported code, and the versions of all installed libraries."""
    digest = hashlib.sha256(sys.version.encode())
    # A library's metadata folder has the version in its name, and is made anew by each install.
    libraries = {folder for entry in sys.path for folder in Path(entry).glob("*.dist-info")}
    digest.update(repr(sorted(map(_stamp, libraries))).encode())
    for file in sorted(_source_files()):
        digest.update(file.read_bytes())
    return digest.hexdigest()


class _StampingPickler(cloudpickle.Pickler):
    def persistent_id(self, value: Any) -> str | None:
        if not isinstance(value, str | Path) or not os.path.exists(value):  # noqa: PTH110 (never raises)
            return None
        path = Path(value)
        files = sorted(file for file in path.iterdir() if file.is_file()) if path.is_dir() else [path]
        return repr([os.fspath(value), *map(_stamp, files)])


def _stamp(path: Path) -> tuple[str, int, int]:
    status = path.stat()
    return path.name, status.st_size, status.st_mtime_ns


def _source_files() -> set[Path]:
    packages = {Path(skappear.__file__).parent, Path(__file__).parent}
    libraries = (sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages())
    folders = set()
    for module in list(sys.modules.values()):
        # getattr would make lazy modules import.
        file = getattr(module, "__dict__", {}).get("__file__")
        if isinstance(file, str) and not file.startswith(libraries):
            folders.add(Path(file).parent)
    # Whole folders, since a method may import its neighbours only when it runs.
    beside_own_code = {file for folder in folders for file in folder.glob("*.py")}
    # Fitted weights change results as code does.
    patterns = ("*.py", "*.npz", "*.json")
    return beside_own_code | {file for package in packages for p in patterns for file in package.rglob(p)}
