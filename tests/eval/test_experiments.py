import json
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from skappear.eval.experiments import Claim, DAMExperiment, LKExperiment
from skappear.eval.methods import HarmonicRegression
from skappear.eval.tasks import cross_person_splits
from skappear.eval.tasks._pursuits import as_clip

from skappear.datasets import make_face_clip, make_faces, make_walker


def read(page):
    results = json.loads((page.parent / "results.json").read_text("utf-8"))
    sections = {section["title"].partition(":")[0]: section for section in results["sections"]}
    return results, sections, page.read_text("utf-8")


def verdicts(section):
    return [claim["verdict"] for claim in section["claims"]]


@pytest.mark.parametrize(
    ("values", "verdict"),
    [
        ([2, 3, 4], "held"),
        ([0, 1, 0], "did not hold"),
        ([-3, 5, 0, 4], "not settled"),
        ([2, np.nan], "held"),
        ([np.nan], "not tested"),
    ],
)
def test_a_verdict_follows_from_the_interval(values, verdict):
    assert Claim.exceeds("It is large.", "Size", values, level=1).verdict == verdict


def test_lk_on_named_data(tmp_path):
    splits = cross_person_splits(make_faces(n_people=9, n_frames=30), frontal=False)
    clips = {
        "<b>Ada": as_clip(make_face_clip(n_frames=15), "face"),
        "walker": as_clip(make_walker(5), "person"),
    }
    results, sections, page = read(LKExperiment([splits, clips], only=["fold0-session0"]).run(tmp_path))
    assert list(sections) == ["Figure 3", "Figure 4", "Table 1", "Figure 7", "Figure 8"]
    assert results["data"] == {"Learning and recognition": "fold0-session0", "Tracking": "<b>Ada"}
    assert "<b>Ada" not in page
    assert verdicts(sections["Figure 3"]) == ["held"]
    assert sections["Figure 4"]["table"][0]["centres in the right pose %"] > 60
    assert verdicts(sections["Figure 7"]) == ["held", "not tested"]
    for row in sections["Table 1"]["table"]:
        assert row["occluded: each frame alone %"] <= row["clear: each frame alone %"] > 50


def test_dam_by_the_command(tmp_path):
    command = "from skappear.eval.cli import main; main()", "experiment=dam", "output=out"
    subprocess.run([sys.executable, "-c", *command], cwd=tmp_path, check=True, capture_output=True)
    results, sections, page = read(Path(tmp_path, "out/report.html"))
    assert list(sections) == [f"Figure {n}" for n in (1, 2, 4, 5, 6, 7, 8, 9, 10)]
    assert set(results["data"].values()) == {"generated"}
    assert all("<img" in part for part in re.split("<h2>", page)[1:])
    assert verdicts(sections["Figure 1"]) == ["held", "held"]
    assert verdicts(sections["Figure 7"])[-1] == verdicts(sections["Figure 9"])[0] == "held"
    errors = {row["method"]: row["image error"] for row in sections["Figure 6"]["table"]}
    assert errors["our default"] < errors["and the frequency refined"] < errors["as published"]


def test_data_that_would_go_unused_are_refused(tmp_path):
    walks = {"walk": np.zeros((40, 4, 4))}
    with pytest.raises(TypeError, match="runs on a ndarray"):
        LKExperiment([walks]).run(tmp_path)
    with pytest.raises(ValueError, match="have no run"):
        DAMExperiment([walks], only=["run"]).run(tmp_path)


def test_harmonic_regression_continues_each_pixel():
    phases = 0.43 * np.arange(70)[:, None, None] + np.random.default_rng(0).uniform(0, 6, (4, 5))
    images = np.sin(phases) + 0.3 * np.cos(2 * phases)
    np.testing.assert_allclose(HarmonicRegression().fit(images[:37]).forecast(33), images[37:], atol=1e-2)
