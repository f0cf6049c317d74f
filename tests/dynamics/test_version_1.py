"""Models that 0.1.0 saved, as the steps of one pipeline, with its forecasts and the samples that followed."""

from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

from skappear import load

HERE = Path(__file__).parent


@pytest.mark.parametrize("name", ["tone", "driven", "gait"])
def test_it_forecasts_as_it_did_and_goes_on_learning(name):
    model, answers = load(HERE / "version-1.npz")[name], dict(np.load(HERE / "version-1-answers.npz"))
    following, inputs = answers[f"{name}_next"], {"inputs": answers["inputs"]} if name == "driven" else {}
    assert_allclose(model.forecast(20, **inputs), answers[name], atol=1e-9)
    assert model.is_consistent(following, **inputs)
    assert not model.is_consistent(-following, **inputs)
    assert_allclose(model.partial_fit(following, **inputs).predict(range(40, 60)), following, atol=0.3)
