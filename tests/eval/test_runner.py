import csv
import json
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
import skappear.conf
from hydra import compose, initialize_config_module
from hydra.utils import get_object
from omegaconf import OmegaConf
from skappear.eval import Task, evaluate, print_tables, write_report
from skappear.eval._help import methods_by_task
from skappear.eval.tasks import Tracking

from skappear._cluster import dask_cluster

WANDERER = """
import numpy as np

class Wanderer:
    def __init__(self, step=1.0):
        self.step = step

    def fit(self, frame, box):
        self.box = np.array(box)

    def update(self, frame):
        self.box[:2] += np.random.normal(0, self.step, 2)
        return self.box
"""


@dataclass(frozen=True)
class Number:
    name: str
    size: int
    file: Path | None = None


@dataclass(frozen=True)
class Draw(Task):
    """Each run's output is unique, so an equal one must have been reused."""

    setting: int = 0

    def generate(self):
        return {name: Number(name, size) for size, name in enumerate("abc")}

    def cases(self, name, item):
        return [item]

    def run(self, make, case):
        if os.environ.get("INTERRUPT_AT") == case.name:
            raise KeyboardInterrupt
        return {"token": np.array([int.from_bytes(os.urandom(6)), make()["parameter"]])}

    def score(self, case, raw):
        return {"token": float(raw["token"][0])}


def tokens(folder, task=None, dataset=None, parameter=1, **options):
    task = task or Draw()
    results = evaluate(
        task, dataset or task.generate(), {"m": {"parameter": parameter}}, raw=folder, **options
    )
    return {run.scores["token"] for run in results.runs}


def test_results_are_reused_only_for_the_same_settings(tmp_path):
    first = tokens(tmp_path)
    assert len(first) == 3
    assert tokens(tmp_path) == first
    assert tokens(tmp_path, only=["b"]) < first
    for change in (
        {"parameter": 2},
        {"task": Draw(1)},
        {"dataset": {"a": Number("a", 7)}},
        {"resume": False},
    ):
        assert not tokens(tmp_path, **change) & first


def test_a_changed_input_file_or_damaged_result_is_run_again(tmp_path):
    (tmp_path / "video").write_text("old")
    dataset = {"a": Number("a", 1, tmp_path / "video")}
    first = tokens(tmp_path / "raw", dataset=dataset)
    next((tmp_path / "raw").iterdir()).write_bytes(b"PK")
    second = tokens(tmp_path / "raw", dataset=dataset)
    (tmp_path / "video").write_text("newer")
    assert len(first | second | tokens(tmp_path / "raw", dataset=dataset)) == 3


def test_a_change_to_the_users_code_is_run_again(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "mine", SimpleNamespace(__file__=str(tmp_path / "mine.py")))
    (tmp_path / "helper.py").write_text("STEP = 1")
    first = tokens(tmp_path / "raw")
    (tmp_path / "helper.py").write_text("STEP = 2")
    assert not tokens(tmp_path / "raw") & first


def test_an_interrupted_run_keeps_its_longest_jobs_and_resumes(tmp_path, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setenv("INTERRUPT_AT", "a")
        tokens(tmp_path)
    saved = {file: file.read_bytes() for file in tmp_path.iterdir()}
    assert sorted(file.name[:3] for file in saved) == ["m-b", "m-c"]
    assert len(tokens(tmp_path)) == 3
    assert all(file.read_bytes() == content for file, content in saved.items())


def test_an_unknown_entry_lists_the_known(tmp_path):
    with pytest.raises(ValueError, match=r"no z\. It has a, b, c"):
        tokens(tmp_path, only=["z"])


def test_names_stay_text_in_every_output(tmp_path, capsys):
    class Still:
        def fit(self, frame, box):
            self.box = box

        def update(self, frame):
            return self.box

    names = ["=1+1", "<b>../$^$[/red]"]
    results = evaluate(
        Tracking(), Tracking().generate(), dict.fromkeys(names, Still), only=["square"], raw=tmp_path
    )
    page = write_report(results, tmp_path / "report").read_text(encoding="utf-8")
    print_tables(results)
    assert names[1] in capsys.readouterr().out
    assert "&lt;b&gt;../" in page and "<b>../" not in page
    assert (page.count('src="data:image/svg'), page.count('src="data:image/jpeg'), page.count("src=")) == (
        5,
        3,
        8,
    )
    with (tmp_path / "report/summary.csv").open(encoding="utf-8") as file:
        assert [row["method"] for row in csv.DictReader(file)] == ["'=1+1", names[1]]
    assert len(list(tmp_path.glob("*.npz"))) == 2


@pytest.mark.filterwarnings("ignore:Sending large graph")
def test_a_dask_cluster_gives_the_same_results():
    distributed = pytest.importorskip("distributed")

    class Wanderer:
        def fit(self, frame, box):
            self.box = np.array(box)

        def update(self, frame):
            return self.box + np.random.normal(0, 2, 4)  # noqa: NPY002

    def boxes():
        results = evaluate(Tracking(), clips, {"wanderer": Wanderer}, only=["square", "face"])
        return np.vstack([run.raw["boxes"] for run in results.runs])

    clips = Tracking().generate()
    cluster = distributed.LocalCluster(
        n_workers=1, threads_per_worker=2, host="127.0.0.1", dashboard_address="127.0.0.1:0"
    )
    with cluster, dask_cluster(cluster.scheduler_address):
        on_cluster = boxes()
        assert cluster.scheduler.n_tasks >= 2
    np.testing.assert_array_equal(on_cluster, boxes())


@pytest.mark.parametrize(
    "file", sorted(Path(skappear.conf.__file__).parent.glob("*/*.yaml")), ids=lambda f: f.stem
)
def test_every_configuration_names_something_that_exists(file):
    with initialize_config_module("skappear.conf", version_base="1.3"):
        text = OmegaConf.to_yaml(compose("config", [f"{file.parent.name}={file.stem}"]))
    assert all(callable(get_object(line.split()[-1])) for line in text.splitlines() if "_target_" in line)


@pytest.fixture
def command(tmp_path):
    """Runs skappear-eval on three clips, one corrupt, with a tracker from the user's own folder."""
    for name in ("a", "b", "corrupt"):
        folder = tmp_path / "données (1)" / name
        (folder / "img").mkdir(parents=True)
        (folder / "groundtruth_rect.txt").write_text("5,5,9,9\n" * 4)
        for number in range(4):
            cv2.imencode(".png", np.zeros((20, 20), np.uint8))[1].tofile(folder / f"img/{number}.png")
    (folder / "img/2.png").write_text("damaged")
    (tmp_path / "mine/method").mkdir(parents=True)
    (tmp_path / "mine/wandering.py").write_text(WANDERER)
    (tmp_path / "mine/method/wanderer.yaml").write_text("wanderer: {_target_: wandering.Wanderer, step: 1}")

    def run(*arguments):
        start = [sys.executable, "-c", "from skappear.eval.cli import main; main()", "--config-dir", "mine"]
        data = ["dataset=sot", "dataset.path='données (1)'", "method=wanderer"]
        return subprocess.run(
            [*start, *data, *arguments], cwd=tmp_path, capture_output=True, encoding="utf-8"
        )

    return run


def scores_in(folder):
    return [(row["case"], row["AUC"]) for row in json.loads((folder / "results.json").read_bytes())["cases"]]


def test_a_sweep_over_workers_survives_a_corrupt_sequence_and_resumes(command, tmp_path):
    done = command("parallel.n_jobs=1,2", "resume=false", "output=step-${method.wanderer.step}", "--multirun")
    assert done.returncode == 1 and "Traceback" not in done.stderr
    one, two = tmp_path / "step-1/0", tmp_path / "step-1/1"
    assert scores_in(one) == scores_in(two)
    assert [case for case, _ in scores_in(two)] == ["a", "b"]
    assert "wanderer on corrupt failed" in (two / "skappear-eval.log").read_text(encoding="utf-8")

    with (tmp_path / "step-1/sweep.csv").open(encoding="utf-8") as file:
        rows = [(row["parallel.n_jobs="], row["cases"], row["difference"]) for row in csv.DictReader(file)]
    assert rows == [("1", "2 of 3", ""), ("2", "2 of 3", "0.0")]
    assert "parallel.n_jobs=" in done.stdout.partition("Sweep")[2]

    again = command("only=[a,b]")
    assert again.returncode == 0 and "0 runs to do, 2 reused" in again.stderr and "wanderer" in again.stdout


def test_help_lists_every_method_under_its_tasks(command):
    assert "other" not in methods_by_task()
    assert "many-people:\n    multi-target" in command("--help").stdout
