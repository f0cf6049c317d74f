from itertools import islice

import numpy as np
import pytest
from skappear.eval import evaluate, workloads, write_report
from skappear.eval.methods import PolynomialTrend, manifold_recognizer
from skappear.eval.tasks import Forecasting, Speed

from skappear import DynamicAppearanceModel, IncrementalSubspace, ManifoldTracker, MultiTargetTracker


def test_forecast_errors_of_a_brightening_image():
    ramp = np.arange(0, 250, 50, dtype=np.uint8)[:, None, None] * np.ones((2, 2), np.uint8)
    methods = {"hold": PolynomialTrend(n_samples=1), "mean": PolynomialTrend(), "line": PolynomialTrend(1)}
    summary = evaluate(Forecasting(n_learned=4), {"ramp": ramp}, methods).summary
    assert [255 * row["image error"] for row in summary.values()] == pytest.approx([50, 125, 0], abs=1e-4)


def test_a_gait_forecast_beats_the_mean_code(tmp_path):
    methods = {"cf": DynamicAppearanceModel(), "mean": DynamicAppearanceModel(dynamics=PolynomialTrend())}
    results = evaluate(Forecasting(), Forecasting().generate(), methods, only=["walker-0"])
    assert results.summary["cf"]["code error"] < results.summary["mean"]["code error"] / 2
    assert "True frames above forecasts" in write_report(results, tmp_path).read_text(encoding="utf-8")


def test_speed_is_compared_with_the_fastest_rival_in_the_run():
    summary = {"ours": {"ms mean": 2.0}, "slow": {"ms mean": 90.0}, "quick": {"ms mean": 30.0}}
    task = Speed({"ours": ["slow", "quick", "absent"]})
    assert task.compare(summary) == {"ours": {"times as fast": 15, "as": "quick"}}


@pytest.mark.parametrize(
    "make",
    [
        lambda: workloads.subspace_updates(IncrementalSubspace(10)),
        workloads.manifold_updates,
        lambda: workloads.convex_programs(20, "structured"),
        lambda: workloads.one_target_updates(ManifoldTracker(verifier=None), (160, 120), zoom=2),
        lambda: workloads.many_people_updates(MultiTargetTracker(), 2),
        lambda: workloads.recognitions(manifold_recognizer(), 2, 5),
    ],
)
def test_each_workload_yields_calls_that_are_timed(make):
    (run,) = evaluate(Speed(), Speed().generate(), {"m": lambda: islice(make(), 3)}).runs
    assert run.raw["seconds"].shape == (3,)
