"""The model file: an ``.npz`` of plain arrays with a JSON header. It knows no estimator."""

import glob
import json
import math
import os
import tempfile
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np

from ._files import keep_owner, make_private, put_in_place, real_path

FORMAT_VERSION = 2
MAX_ARCHIVE_BYTES = 4 * 2**30
MAX_HEADER_BYTES = 64 * 2**20

_FORMAT = "skappear"
_HEADER = "header.json"
_ZIP_SIGNATURE = b"PK\x03\x04"
_DRAFT_SUFFIX = ".draft"
# Booleans, numbers and text. Object arrays would need pickle.
_PLAIN_KINDS = "biufcSU"


class ModelFileError(ValueError):
    """A file is damaged, too large, not a skappear model, or from a later release."""


def write_archive(
    path: str | os.PathLike[str], header: Mapping[str, Any], arrays: Mapping[str, np.ndarray]
) -> None:
    """Write `header` (anything JSON holds) and `arrays` to exactly `path`, readable by its owner only.

    The file appears whole or not at all: whatever stops the write, an earlier file stays as it was.
    """
    for name, array in arrays.items():
        if array.dtype.kind not in _PLAIN_KINDS:
            raise TypeError(f"A model file holds numbers and text, but {name!r} has dtype {array.dtype}.")
    content = json.loads(json.dumps(header))
    target = real_path(path)
    try:
        with _replacing(target) as file:
            with zipfile.ZipFile(file, "w") as archive:
                for name, array in arrays.items():
                    with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                        np.lib.format.write_array(member, array, version=(1, 0), allow_pickle=False)
                seal = _seal(content, archive.infolist())
                whole = {"format": _FORMAT, "version": FORMAT_VERSION, "seal": seal, "content": content}
                archive.writestr(zipfile.ZipInfo(_HEADER), json.dumps(whole))
            _check_size(archive, path)
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), os.fspath(path)) from error


def read_archive(path: str | os.PathLike[str]) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    """Return the header and arrays given to `write_archive`, or raise `ModelFileError`. No code is run."""
    return read_versioned_archive(path)[1:]


def read_versioned_archive(path: str | os.PathLike[str]) -> tuple[int, dict[str, Any], dict[str, np.ndarray]]:
    """Return the file's format version, and then what `read_archive` does."""
    with Path(path).open("rb") as file:
        if file.read(len(_ZIP_SIGNATURE)) != _ZIP_SIGNATURE:
            raise ModelFileError(f"{path} is not a skappear model file.")
        with refusing_damage(path), zipfile.ZipFile(file) as archive:
            _check_size(archive, path)
            header = _read_header(archive, path)
            members = [member for member in archive.infolist() if member.filename != _HEADER]
            if header["seal"] != _seal(header["content"], members):
                raise ValueError("its contents were changed after it was saved")
            arrays = {m.filename.removesuffix(".npy"): _read_array(archive, m) for m in members}
            return header["version"], dict(header["content"]), arrays


@contextmanager
def refusing_damage(path: str | os.PathLike[str]) -> Iterator[None]:
    """Report any failure to make sense of the contents of `path` as a `ModelFileError`."""
    try:
        yield
    except (ModelFileError, MemoryError):
        raise
    except Exception as error:  # zipfile, zlib, json and numpy raise a dozen kinds on arbitrary bytes.
        raise ModelFileError(f"{path} is damaged ({type(error).__name__}: {error}).") from error


@contextmanager
def lock_archive(path: str | os.PathLike[str]) -> Iterator[None]:
    """Wait for, then hold, the right to read, change and rewrite `path`. Readers need no lock."""
    from filelock import FileLock

    target = real_path(path)
    lock = target.with_name(f".{target.name}.lock")
    with FileLock(lock, mode=0o600):
        keep_owner(lock, target)
        # A writer that was killed leaves its draft, which may hold someone since forgotten.
        for draft in target.parent.glob(f".{glob.escape(target.name)}.{'?' * 8}{_DRAFT_SUFFIX}"):
            draft.unlink()
        yield


@contextmanager
def _replacing(target: Path) -> Iterator[IO[bytes]]:
    """Yield an owner-only file, which takes the place of `target` once it is wholly on disk."""
    descriptor, draft = tempfile.mkstemp(_DRAFT_SUFFIX, f".{target.name}.", target.parent)
    try:
        with os.fdopen(descriptor, "wb") as file:
            make_private(Path(draft))
            yield file
        put_in_place(Path(draft), target)
    finally:
        Path(draft).unlink(missing_ok=True)


def _seal(content: object, members: list[zipfile.ZipInfo]) -> int:
    """Return a checksum that ties the header to the arrays; zip's own only cover each member alone."""
    checksums = sorted((member.filename, member.CRC) for member in members)
    return zlib.crc32(json.dumps([content, checksums]).encode())


def _check_size(archive: zipfile.ZipFile, path: str | os.PathLike[str]) -> None:
    sizes = {member.filename: member.file_size for member in archive.infolist()}
    total = sum(member.file_size for member in archive.infolist())
    if total > MAX_ARCHIVE_BYTES or sizes.get(_HEADER, 0) > MAX_HEADER_BYTES:
        raise ModelFileError(
            f"{path} is too large at {total:,} bytes: a model file is limited to {MAX_ARCHIVE_BYTES:,}, "
            f"and its header to {MAX_HEADER_BYTES:,}."
        )


def _read_header(archive: zipfile.ZipFile, path: str | os.PathLike[str]) -> dict[str, Any]:
    header = None
    if _HEADER in archive.namelist():
        with _open_member(archive, archive.getinfo(_HEADER)) as file:
            header = json.loads(file.read(MAX_HEADER_BYTES))
    if not isinstance(header, dict) or header.get("format") != _FORMAT:
        raise ModelFileError(f"{path} is not a skappear model file.")
    if header["version"] > FORMAT_VERSION:
        raise ModelFileError(
            f"{path} has format version {header['version']}, and this skappear reads up to version "
            f"{FORMAT_VERSION}: upgrade skappear."
        )
    return header


def _open_member(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> IO[bytes]:
    # zipfile unpacks the other methods without a bound on memory.
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise ValueError(f"{member.filename} has an unknown compression")
    return archive.open(member)


def _read_array(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> np.ndarray:
    with _open_member(archive, member) as file:
        np.lib.format.read_magic(file)
        shape, _, dtype = np.lib.format.read_array_header_1_0(file)
        # numpy allocates what the shape claims, so hold the claim to the size that was checked.
        expected = file.tell() + math.prod(shape) * dtype.itemsize
        if dtype.kind not in _PLAIN_KINDS or dtype.itemsize == 0 or expected != member.file_size:
            raise ValueError(f"{member.filename} is not a plain array of its stated size")
        file.seek(0)
        return np.lib.format.read_array(file, allow_pickle=False)
