import hashlib
import http.server
import os
import pickle
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest

from skappear.cli import main
from skappear.networks import WEIGHTS, MissingWeightsError, Network, _weights, fetch, locate

CONTENT = b"stand-in weights"
FILE_NAME = WEIGHTS["yunet"].file_name


@pytest.fixture
def answers(monkeypatch):
    """What a local server answers to each request in turn; None, or having run out, is a refusal."""
    queue = []

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            body = queue.pop(0) if queue else None
            self.send_response(503 if body is None else 200)
            self.end_headers()
            self.wfile.write(body or b"")

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        address, digest = f"http://127.0.0.1:{server.server_port}/", hashlib.sha256(CONTENT).hexdigest()
        for name, weights in WEIGHTS.items():
            monkeypatch.setitem(WEIGHTS, name, replace(weights, folder_url=address, sha256=digest))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.delenv("SKAPPEAR_MODELS", raising=False)
        yield queue
        server.shutdown()


def test_weights_are_downloaded_once(answers):
    answers.append(CONTENT)
    assert locate("yunet") is None
    assert fetch("yunet").read_bytes() == CONTENT
    assert fetch("yunet") == locate("yunet")


def test_a_download_is_tried_again(answers):
    answers += [None, b"cut", CONTENT]
    assert fetch("yunet").read_bytes() == CONTENT


def test_a_damaged_cache_is_downloaded_again(answers):
    answers += [CONTENT, CONTENT]
    fetch("yunet").write_bytes(b"cut")
    assert fetch("yunet").read_bytes() == CONTENT


def test_a_wrong_download_is_not_kept(answers):
    answers += 3 * [b"something else"]
    with pytest.raises(MissingWeightsError, match="SHA-256 differs"):
        fetch("yunet")
    assert not list(_weights._cache().iterdir())


def test_a_refused_download_says_what_to_do(answers):
    with pytest.raises(
        MissingWeightsError, match=r"could not be downloaded.*skappear models.*SKAPPEAR_MODELS"
    ):
        fetch("yunet")


def test_the_named_folder_is_used_and_checked(answers, tmp_path, monkeypatch):
    monkeypatch.setenv("SKAPPEAR_MODELS", str(tmp_path))
    (tmp_path / FILE_NAME).write_bytes(CONTENT)
    assert fetch("yunet") == tmp_path / FILE_NAME
    (tmp_path / FILE_NAME).write_text("version https://git-lfs.github.com/spec/v1")
    with pytest.raises(ValueError, match="not the yunet model"):
        fetch("yunet")


def test_the_command_gets_what_it_can_and_says_where_it_is(answers, capsys):
    answers.append(CONTENT)
    with pytest.raises(SystemExit) as stop:
        main(["models"])
    rows = capsys.readouterr().out.splitlines()
    assert stop.value.code == 1
    assert rows[0].endswith(str(locate("yunet")))
    assert all(row.endswith("missing") for row in rows[1:])
    answers += len(WEIGHTS) * [CONTENT]
    with pytest.raises(SystemExit) as stop:
        main(["models"])
    assert stop.value.code == 0


class Buffered(Network):
    def _create(self, weights):
        return np.frombuffer(weights, np.uint8).copy()


def test_each_thread_has_its_own_copy_and_none_is_pickled(answers):
    answers.append(CONTENT)
    network = Buffered("yunet")
    own = network.load()
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(network.load).result() is not own
    assert network.load() is own
    assert pickle.loads(pickle.dumps(vars(network))) == {"name": "yunet"}


def test_onnx_runtime_starts_without_telemetry():
    script = """
import os, sys, types
class Spy:
    def find_spec(self, name, *_):
        if name == "onnxruntime":
            print(os.environ.get("ORT_DISABLE_TELEMETRY"))
            sys.exit()
sys.meta_path.insert(0, Spy())
from skappear.networks._runtime import _onnx_runtime
_onnx_runtime()
"""
    environment = os.environ | {"ORT_DISABLE_TELEMETRY": "0"}
    assert subprocess.check_output([sys.executable, "-c", script], env=environment, text=True).strip() == "1"
