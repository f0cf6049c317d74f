import re

import pytest

from skappear import read_video
from skappear.cli import main


@pytest.mark.filterwarnings("error::UserWarning")
def test_the_demo_needs_no_data_and_succeeds_in_each_scene(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("SKAPPEAR_MODELS", raising=False)
    with pytest.raises(SystemExit) as ending:
        main(["demo"])
    folder = tmp_path / "skappear-demo"
    summary = (folder / "summary.txt").read_text()
    assert ending.value.code == 0 and summary in capsys.readouterr().out
    assert read_video(folder / "demo.mp4").n_frames == 370
    faces, crowd, walker = summary.splitlines()
    _, named, _, misnamed = map(int, re.findall(r"\d+", faces))
    assert named >= 90 and misnamed <= 5
    assert "4 ids; 4 ended" in crowd
    assert re.search(r"hidden for [12]\.\d s .* found again", walker)
