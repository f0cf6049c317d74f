import re
import runpy
from pathlib import Path

import pytest

import skappear
from skappear.manifold import face_prior

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize("name", ["grid_search.py", "embedding_union.py"])
def test_example_reports_a_good_accuracy(name, capsys):
    runpy.run_path(str(ROOT / "examples" / name))
    assert max(map(float, re.findall(r"([\d.]+)%", capsys.readouterr().out))) > 90


def test_the_page_runs():
    (code,) = re.findall(r"```python\n(.*?)```", (ROOT / "docs/recognition.md").read_text("utf-8"), re.DOTALL)
    exec(code, scope := {})
    assert scope["identity"].label is None


@pytest.mark.parametrize("recipe", ["pixels-1", "texture-1"])
def test_shipped_priors_are_what_the_script_fits(data_home, recipe, tmp_path, monkeypatch):
    monkeypatch.setattr("sys.argv", ["fit", "--recipe", recipe, "--output", str(tmp_path / "prior.npz")])
    runpy.run_path(str(ROOT / "datasets/fit_face_priors.py"), run_name="__main__")
    fitted, shipped = skappear.load(tmp_path / "prior.npz"), face_prior(recipe)
    assert fitted.exemplars == pytest.approx(shipped.exemplars, abs=1e-3)
    assert "Gourier" in shipped.citation
