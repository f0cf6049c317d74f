import hashlib
import http.server
import threading
from functools import partial

import pooch
import pytest

from skappear.detection import _yunet

WEIGHTS = b"stand-in weights"


@pytest.fixture
def served(tmp_path, monkeypatch):
    """The file that a local server offers in YuNet's place."""
    folder = tmp_path / "served"
    folder.mkdir()
    handler = partial(http.server.SimpleHTTPRequestHandler, directory=folder)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        monkeypatch.setattr(_yunet, "URL", f"http://127.0.0.1:{server.server_port}/{_yunet.FILE_NAME}")
        monkeypatch.setattr(_yunet, "SHA256", hashlib.sha256(WEIGHTS).hexdigest())
        monkeypatch.setattr(pooch, "os_cache", lambda _: tmp_path / "cache")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.delenv("SKAPPEAR_MODELS", raising=False)
        yield folder / _yunet.FILE_NAME
        server.shutdown()


def test_weights_are_downloaded_once(served):
    served.write_bytes(WEIGHTS)
    assert _yunet.read_weights() == WEIGHTS
    served.unlink()
    assert _yunet.read_weights() == WEIGHTS


def test_a_damaged_cache_is_downloaded_again(served, tmp_path):
    served.write_bytes(WEIGHTS)
    _yunet.read_weights()
    (tmp_path / "cache" / served.name).write_bytes(b"cut")
    assert _yunet.read_weights() == WEIGHTS


def test_a_wrong_download_is_not_kept(served, tmp_path):
    served.write_bytes(b"something else")
    with pytest.raises(OSError, match="SHA-256 differs"):
        _yunet.read_weights()
    assert not list((tmp_path / "cache").iterdir())


def test_a_refused_download_says_what_to_do(served):
    with pytest.raises(OSError, match=r"could not be downloaded.*SKAPPEAR_MODELS"):
        _yunet.read_weights()


def test_the_named_folder_is_used_and_checked(served, tmp_path, monkeypatch):
    monkeypatch.setenv("SKAPPEAR_MODELS", str(tmp_path))
    (tmp_path / served.name).write_bytes(WEIGHTS)
    assert _yunet.read_weights() == WEIGHTS
    (tmp_path / served.name).write_text("version https://git-lfs.github.com/spec/v1")
    with pytest.raises(ValueError, match="not YuNet's model"):
        _yunet.read_weights()
