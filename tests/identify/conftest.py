import runpy
from pathlib import Path
from types import SimpleNamespace

import pytest


@pytest.fixture(scope="module")
def toys():
    """The contents of stand_ins.py, with its networks in place of the real ones."""
    toys = SimpleNamespace(**runpy.run_path(str(Path(__file__).with_name("stand_ins.py"))))
    with pytest.MonkeyPatch.context() as patch:
        toys.install(patch.setattr)
        yield toys
