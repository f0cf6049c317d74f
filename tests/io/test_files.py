"""Outputs on a full disk, under root, and on a simulated Windows."""

import csv
import io
import os
import stat
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from skappear.cli import _app
from skappear.io import (
    STANDARD_OUTPUT,
    _files,
    check_outputs,
    lock_archive,
    open_text,
    read_archive,
    write_archive,
)

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="POSIX owners, links and limits")


def test_a_full_disk_leaves_whole_rows(tmp_path):
    import resource

    usual = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (25, usual[1]))
    try:
        with pytest.raises(OSError, match="too large"), open_text(tmp_path / "a.csv") as file:
            file.write("123456789\n" * 3)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, usual)
    assert (tmp_path / "a.csv").read_text() == "123456789\n" * 2


def test_a_gallery_that_root_changes_stays_its_owners(tmp_path):
    if os.geteuid():
        pytest.skip("Only root can give a file away")
    write_archive(path := tmp_path / "a.npz", {}, {})
    os.chown(path, 1234, 1234)
    with lock_archive(path):
        write_archive(path, {"changed": True}, {})
        assert {each.stat().st_uid for each in tmp_path.iterdir()} == {1234}


def test_the_folder_is_synced_after_the_file(tmp_path, monkeypatch):
    synced = []
    monkeypatch.setattr(
        os, "fsync", lambda descriptor: synced.append(stat.S_ISDIR(os.fstat(descriptor).st_mode))
    )
    write_archive(tmp_path / "a.npz", {}, {})
    assert synced == [False, True]


def test_a_loop_of_links_is_an_error_naming_it(tmp_path):
    (path := tmp_path / "a.npz").symlink_to("a.npz")
    for attempt in (lambda: check_outputs([path], []), lambda: write_archive(path, {}, {})):
        with pytest.raises(OSError, match=r"symbolic links.*a\.npz"):
            attempt()


@pytest.fixture
def windows(monkeypatch):
    """Take Windows' branches; give the commands that they run."""
    commands = []
    monkeypatch.setattr(_files, "sys", SimpleNamespace(platform="win32"))
    monkeypatch.setattr(_files, "_PAUSES", (0, 0, 0))
    monkeypatch.setenv("SYSTEMROOT", "Windows")
    monkeypatch.setattr(
        subprocess, "run", lambda command, **_: commands.append(command) or SimpleNamespace(returncode=0)
    )
    return commands


@pytest.mark.parametrize("n_refusals", [2, 9])
def test_on_windows_a_gallery_is_private_and_waits_for_its_readers(
    tmp_path, monkeypatch, windows, n_refusals
):
    write_archive(path := tmp_path / "a.npz", {"is_new": False}, {})
    assert windows[0][2:] == ["/inheritance:r", "/grant:r", "*S-1-3-4:F"]
    refusals, replace = [PermissionError] * n_refusals, Path.replace

    def replace_once_closed(draft, target):
        if refusals:
            raise refusals.pop()
        return replace(draft, target)

    monkeypatch.setattr(Path, "replace", replace_once_closed)
    if n_refusals == 2:
        write_archive(path, {"is_new": True}, {})
    else:
        with pytest.raises(PermissionError, match="has the file open"):
            write_archive(path, {"is_new": True}, {})
    assert read_archive(path)[0]["is_new"] == (n_refusals == 2)


def test_on_windows_printed_rows_are_utf8_with_one_line_ending(monkeypatch):
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(io.BytesIO(), "cp1252", newline="\r\n"))
    with open_text(STANDARD_OUTPUT) as file:
        csv.writer(file).writerow(["Łucja"])
        file.flush()
    assert sys.stdout.buffer.getvalue() == "Łucja\r\n".encode()


def test_typer_reads_the_command_line_itself_so_that_windows_expands_wildcards(monkeypatch):
    given = []
    monkeypatch.setattr(sys, "argv", ["skappear", "enroll", "a.npz", "Ada", "*.jpg"])
    monkeypatch.setattr(_app, "app", lambda arguments, **_: given.append(arguments))
    with pytest.raises(SystemExit):
        _app.main()
    assert given == [None]


def test_ctrl_c_inside_a_kernel_is_an_interruption(monkeypatch, capsys):
    def interrupted(*_, **__):
        raise SystemError("returned a result with an exception set") from KeyboardInterrupt()

    monkeypatch.setattr(_app, "app", interrupted)
    with pytest.raises(SystemExit, match="130"):
        _app.main(["demo"])
    assert capsys.readouterr().err == "Interrupted.\n"
