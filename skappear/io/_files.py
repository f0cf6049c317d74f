"""Putting a file in place, and keeping it private, on each operating system."""

import errno
import os
import subprocess
import sys
import time
import warnings
from contextlib import suppress
from pathlib import Path

# Seconds to wait in turn on Windows, where a file cannot be replaced while a reader or a virus scan has it.
_PAUSES = (0.05, 0.1, 0.2, 0.4, 0.8, 1.6)
_OWNER_RIGHTS = "*S-1-3-4"


def real_path(path: str | os.PathLike[str]) -> Path:
    """Return where `path` leads. Writing there keeps a link a link, and leaves no older copy behind."""
    target = Path(os.path.realpath(path))
    if target.is_symlink():
        raise OSError(errno.ELOOP, os.strerror(errno.ELOOP), os.fspath(path))
    return target


def make_private(path: Path) -> None:
    """Let only its owner use the file, as far as its file system has owners."""
    if sys.platform == "win32":
        icacls = Path(os.environ["SYSTEMROOT"], "System32", "icacls.exe")
        command = [str(icacls), str(path), "/inheritance:r", "/grant:r", f"{_OWNER_RIGHTS}:F"]
        if subprocess.run(command, capture_output=True).returncode:
            warnings.warn(f"Files in {path.parent} cannot be made private to their owner.", stacklevel=2)
    else:
        with suppress(PermissionError):  # FAT has no permissions.
            path.chmod(0o600)


def keep_owner(new: Path, old: Path) -> None:
    """Give `new` to the owner of `old`, so that what root changes stays theirs."""
    if sys.platform != "win32":
        with suppress(FileNotFoundError, PermissionError):
            status = old.stat()
            os.chown(new, status.st_uid, status.st_gid, follow_symlinks=False)


def put_in_place(draft: Path, target: Path) -> None:
    """Rename `draft` to `target`, such that a power cut leaves the old file or the new one, whole."""
    _sync(draft, os.O_RDWR)
    keep_owner(draft, target)
    if sys.platform == "win32":
        for pause in _PAUSES:
            with suppress(PermissionError):
                draft.replace(target)
                return
            time.sleep(pause)
        raise PermissionError(errno.EACCES, "Another program has the file open; close it", str(target))
    draft.replace(target)
    with suppress(OSError):  # Not every file system can sync a folder.
        _sync(target.parent, os.O_RDONLY)


def _sync(path: Path, flags: int) -> None:
    descriptor = os.open(path, flags)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
