import os
import threading
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import settings

from skappear.networks import WEIGHTS, _runtime, _weights

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def no_downloads(monkeypatch, tmp_path):
    """Weights come from ``SKAPPEAR_MODELS`` or nowhere: not from a real address, nor the user's cache."""
    for name, weights in WEIGHTS.items():
        monkeypatch.setitem(WEIGHTS, name, replace(weights, folder_url="nowhere:"))
    monkeypatch.setattr(_weights, "_cache", lambda: tmp_path / "weights")
    monkeypatch.setattr(_runtime, "_loaded", threading.local())
    monkeypatch.setattr(_weights, "_PAUSES", (0, 0))


def folder_named_by(variable):
    folder = os.environ.get(variable)
    if not folder or not Path(folder).is_dir():
        pytest.skip(f"{variable} names no folder")
    return Path(folder)


@pytest.fixture(scope="session")
def data_home():
    """The folder of real data sets."""
    return folder_named_by("SKAPPEAR_DATA")


@pytest.fixture(scope="session")
def model_home():
    """The folder of the networks' and the peers' weights."""
    return folder_named_by("SKAPPEAR_MODELS")
