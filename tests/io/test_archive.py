import errno
import io
import json
import os
import stat
import zipfile

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from skappear.io import ModelFileError, _archive, lock_archive, read_archive, write_archive

HEADER = {"names": ["Zoë", "=1+1"], "nested": {"rate": 0.25, "none": None}}
ARRAYS = {
    "matrix": np.asfortranarray(np.arange(12, dtype=np.float32).reshape(3, 4)),
    "text": np.array(["Zoë-Christine", "bo"]),
    "empty": np.zeros((0, 3)),
    "scalar": np.array(True),
}


@pytest.fixture
def path(tmp_path):
    path = tmp_path / "模型 (1)"
    write_archive(path, HEADER, ARRAYS)
    return path


def assert_whole(path):
    header, arrays = read_archive(path)
    assert header == HEADER
    for name, array in ARRAYS.items():
        np.testing.assert_array_equal(arrays[name], array, strict=True)


def rewrite(path, replaced, sealed=True):
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()} | replaced
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        header = json.loads(members.pop("header.json"))
        for name, content in members.items():
            archive.writestr(name, content)
        if sealed:
            header["seal"] = _archive._seal(header.get("content"), archive.infolist())
        archive.writestr("header.json", json.dumps(header))


def test_round_trip_is_an_npz_at_exactly_that_path(path):
    assert_whole(path)
    assert list(path.parent.iterdir()) == [path]
    with np.load(path) as plain:
        np.testing.assert_array_equal(plain["matrix"], ARRAYS["matrix"])


@pytest.mark.skipif(os.name != "posix", reason="POSIX permissions")
def test_only_the_owner_reads_it(path):
    path.chmod(0o644)
    write_archive(path, HEADER, ARRAYS)
    assert stat.S_IMODE(path.stat().st_mode) == 0o600


def test_a_link_stays_a_link(path):
    link = path.with_name("link")
    link.symlink_to(path)
    write_archive(link, {"new": 1}, {})
    assert link.is_symlink()
    assert read_archive(path) == ({"new": 1}, {})


@pytest.mark.parametrize("fault", [KeyboardInterrupt(), OSError(errno.ENOSPC, "No space left on device")])
def test_a_failed_write_leaves_the_old_file_alone(path, monkeypatch, fault):
    def fail(_):
        raise fault

    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(type(fault)):
        write_archive(path, {"new": 1}, {})
    assert_whole(path)
    assert list(path.parent.iterdir()) == [path]


def test_the_lock_clears_a_killed_writers_draft(path):
    draft = path.with_name(f".{path.name}.abcd1234.draft")
    draft.write_bytes(b"someone")
    with lock_archive(path):
        assert not draft.exists()


def test_object_arrays_are_neither_written_nor_unpickled(path):
    class Trap:
        def __reduce__(self):
            return os.mkdir, (str(path.with_name("ran")),)

    with pytest.raises(TypeError, match="dtype object"):
        write_archive(path, {}, {"trap": np.array([Trap()])})
    pickled = io.BytesIO()
    np.save(pickled, np.array([Trap()]))
    rewrite(path, {"matrix.npy": pickled.getvalue()})
    with pytest.raises(ModelFileError, match="not a plain array"):
        read_archive(path)
    assert not path.with_name("ran").exists()


def test_foreign_files_are_named_as_such(tmp_path):
    np.savez(tmp_path / "other.npz", x=np.ones(3))
    (tmp_path / "empty.npz").touch()
    (tmp_path / "text.npz").write_text("hello")
    for path in tmp_path.iterdir():
        with pytest.raises(ModelFileError, match="not a skappear model file"):
            read_archive(path)


def test_a_later_version_asks_for_an_upgrade(path):
    rewrite(path, {"header.json": json.dumps({"format": "skappear", "version": 99})})
    with pytest.raises(ModelFileError, match=r"version 99.*upgrade"):
        read_archive(path)


def test_repacking_is_harmless_but_a_swapped_array_is_noticed(path):
    rewrite(path, {}, sealed=False)
    assert_whole(path)
    other = io.BytesIO()
    np.save(other, np.zeros((3, 4), np.float32))
    rewrite(path, {"matrix.npy": other.getvalue()}, sealed=False)
    with pytest.raises(ModelFileError, match="changed after it was saved"):
        read_archive(path)


def test_an_array_cannot_claim_more_than_it_holds(path):
    claim = io.BytesIO()
    np.lib.format.write_array_header_1_0(claim, {"descr": "<f8", "fortran_order": False, "shape": (10**12,)})
    rewrite(path, {"matrix.npy": claim.getvalue()})
    with pytest.raises(ModelFileError, match="stated size"):
        read_archive(path)


def test_the_size_limit_holds_both_ways(path, monkeypatch):
    monkeypatch.setattr(_archive, "MAX_ARCHIVE_BYTES", 10_000)
    with pytest.raises(ModelFileError, match="limited to 10,000"):
        write_archive(path, {}, {"big": np.zeros(2000)})
    assert_whole(path)
    rewrite(path, {"packed.npy": bytes(20_000)})
    with pytest.raises(ModelFileError, match="limited to 10,000"):
        read_archive(path)


@settings(max_examples=200)
@given(st.floats(0, 1, exclude_max=True), st.binary(max_size=8), st.booleans())
def test_damage_is_refused_or_harmless(tmp_path_factory, position, noise, cut):
    path = tmp_path_factory.getbasetemp() / "fuzzed.npz"
    write_archive(path, HEADER, ARRAYS)
    whole = path.read_bytes()
    at = int(position * len(whole))
    path.write_bytes(whole[:at] + noise + (b"" if cut else whole[at + len(noise) :]))
    try:
        assert_whole(path)
    except ModelFileError as error:
        assert str(path) in str(error)
