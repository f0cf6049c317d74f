import runpy
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pytest
from numpy.testing import assert_array_equal

from skappear import OnlinePoseManifold
from skappear.viz import PoseManifoldDisplay

X = np.random.default_rng(0).normal(size=(20, 12))


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


def test_it_draws_means_components_and_transitions():
    manifold = OnlinePoseManifold().fit(X, ["left", r"$\up$"] * 10)
    display = PoseManifoldDisplay.from_estimator(manifold, 2)
    display.figure_.canvas.draw()
    assert display.image_axes_.shape == (2, 3)
    assert_array_equal(
        display.image_axes_[1, 0].images[0].get_array(), manifold.subspaces_.means[1].reshape(3, 4)
    )
    assert_array_equal(display.transition_ax_.images[0].get_array(), manifold.transition_matrix_)


def test_poses_not_open_are_left_out():
    display = PoseManifoldDisplay.from_estimator(OnlinePoseManifold().partial_fit(X[:1]), image_shape=(6, 2))
    assert display.means.shape == (1, 6, 2)


def test_a_wrong_image_shape_is_refused():
    with pytest.raises(ValueError, match="12 features"):
        PoseManifoldDisplay.from_estimator(OnlinePoseManifold().fit(X), image_shape=(5, 5))


def test_the_stream_example_learns_at_constant_size(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(Path(__file__).parents[2] / "examples" / "partial_fit_stream.py"))
    _, first, *_, last, _ = (line.split() for line in capsys.readouterr().out.splitlines())
    assert float(last[2]) > float(first[2])
    assert last[3] == first[3]
    assert (tmp_path / "pose_manifold.png").exists()
