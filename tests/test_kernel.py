import importlib
import sys

import pytest
from numba.core.caching import IndexDataCacheFile

from skappear import _kernel

HEAD = "from skappear._kernel import kernel\n"


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Import afresh a kernel that calls one of another file; give its answer and whether it was cached."""
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setattr("numba.config.CACHE_DIR", str(tmp_path / "cache"))
    (tmp_path / "caller.py").write_text(
        HEAD + "from callee import inner\n@kernel\ndef outer(): return inner()"
    )

    def run(answer):
        (tmp_path / "callee.py").write_text(HEAD + f"@kernel\ndef inner(): return {answer}")
        importlib.invalidate_caches()
        _kernel._checksum.cache_clear()
        for name in ("caller", "callee"):
            sys.modules.pop(name, None)
        outer = importlib.import_module("caller").outer
        return outer(), bool(outer.stats.cache_hits)

    return run


def test_a_kernel_is_cached_until_one_that_it_calls_changes(run):
    assert [run(1), run(1), run(22), run(22)] == [(1, False), (1, True), (22, False), (22, True)]


@pytest.mark.parametrize("files", ["*.nbi", "*.nbc"])
@pytest.mark.parametrize(("share", "fill"), [(0, b""), (0.5, b""), (0.1, bytes(100))])
def test_a_damaged_cache_costs_one_compile(run, tmp_path, files, share, fill):
    run(1)
    for path in tmp_path.rglob(files):
        data, place = path.read_bytes(), int(share * path.stat().st_size)
        path.write_bytes(data[:place] + (fill and fill + data[place + len(fill) :]))
    assert [run(1), run(1)] == [(1, False), (1, True)]


def test_a_cache_that_cannot_be_written_costs_a_compile(run, monkeypatch):
    def refuse(*_):
        raise OSError("No space left on device")

    monkeypatch.setattr(IndexDataCacheFile, "_open_for_write", refuse)
    assert [run(1), run(1)] == [(1, False)] * 2
