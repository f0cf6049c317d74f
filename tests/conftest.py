import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")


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
    """The folder of YuNet's and the peers' weights."""
    return folder_named_by("SKAPPEAR_MODELS")
