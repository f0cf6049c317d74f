import runpy
import sys
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pytest
from numpy.testing import assert_allclose

from skappear import DynamicAppearanceModel
from skappear.viz import ForecastDisplay, ForecastFramesDisplay, GaitManifoldDisplay

TIMES = np.arange(50)
RED_WAVES = (100 + 90 * np.sin(0.4 * TIMES[:, None, None] + np.arange(48).reshape(8, 6)))[..., None] * [
    0,
    0,
    1,
]


@pytest.fixture
def model():
    yield DynamicAppearanceModel().fit(RED_WAVES[5:40], times=TIMES[5:40])
    plt.close("all")


def test_manifold_draws_the_codes_in_three_dimensions_or_on_given_axes(model):
    assert_allclose(GaitManifoldDisplay.from_estimator(model).ax_.lines[0].get_data_3d(), model.codes_.T)
    flat = GaitManifoldDisplay.from_estimator(model, ax=plt.figure().add_subplot())
    assert_allclose(flat.ax_.lines[0].get_xydata(), model.codes_[:, :2])


def test_forecast_is_drawn_at_its_frames(model):
    _, forecast, true = ForecastDisplay.from_estimator(model, 10, following=RED_WAVES[40:]).axes_[1].lines
    assert_allclose(forecast.get_data(), [TIMES[40:], model.dynamics_.forecast(10)[:, 1]])
    assert_allclose(true.get_data(), [TIMES[40:], model.transform(RED_WAVES[40:])[:, 1]])


def test_frames_are_paired_and_red_stays_red(model):
    true, forecast = ForecastFramesDisplay.from_estimator(model, RED_WAVES[40:], n_shown=5).axes_[:, 3]
    assert true.get_title() == "t = 46"
    assert_allclose(forecast.images[0].get_array(), true.images[0].get_array(), atol=0.1)
    assert_allclose(true.images[0].get_array().max(axis=(0, 1)), [1, 0, 0], atol=0.01)


def test_the_gait_example_runs(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", ["gait_forecast.py"])
    runpy.run_path(str(Path(__file__).parents[2] / "examples" / "gait_forecast.py"))
    plt.close("all")
    assert "every 12.3 frames" in capsys.readouterr().out
    assert len(list(tmp_path.glob("*.png"))) == 3
