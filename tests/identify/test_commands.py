import csv
import errno
import io
import os
import shutil
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest

from skappear import FaceIdentifier, IncrementalSubspace, load, read_video, save
from skappear.cli import main
from skappear.io import VideoWriter
from skappear.manifold import face_prior

STAND_INS = str(Path(__file__).with_name("stand_ins.py"))
PRELUDE = f"import os, runpy, skappear.cli; runpy.run_path({STAND_INS!r})['install'](); "


@pytest.fixture(scope="module")
def originals(tmp_path_factory, toys):
    folder = tmp_path_factory.mktemp("originals")
    ada, bo = toys.film(0), toys.film(2)
    clips = {"ada": ada, "bo": bo, "pair": np.concatenate([ada, bo], axis=2), "wall": ada[:3] * 0}
    for name, frames in clips.items():
        with VideoWriter(folder / f"{name}.mp4") as writer:
            for frame in frames:
                writer.write(frame)
    for number in range(2):
        cv2.imwrite(folder / f"bo{number}.jpg", bo[10 * number])
    save(FaceIdentifier().enroll("=Ada", folder / "ada.mp4"), folder / "gallery.npz")
    save(face_prior("pixels-1"), folder / "prior.npz")
    save(IncrementalSubspace(), folder / "subspace.npz")
    (folder / "names.csv").write_text("earlier results")
    return folder


@pytest.fixture
def run(originals, capsys, tmp_path, monkeypatch):
    """Run a command among copies of the originals; give its status, output and messages."""
    monkeypatch.chdir(shutil.copytree(originals, tmp_path / "données (1)"))

    def run(command):
        with pytest.raises(SystemExit) as ending:
            main(command.split() if isinstance(command, str) else command)
        return ending.value.code, *capsys.readouterr()

    return run


def files():
    return {path.name: path.read_bytes() for path in Path().iterdir() if path.suffix != ".lock"}


def frames_learned(name, gallery="gallery.npz"):
    return load(gallery).people_[name].counts.sum()


def test_recognize_names_the_enrolled_and_not_the_stranger(run):
    assert run("recognize gallery.npz pair.mp4 --output names.csv --video out.mp4")[0] == 0
    with Path("names.csv").open(encoding="utf-8") as file:
        last = [row for row in csv.DictReader(file) if row["frame"] == "29"]
    assert [row["name"] for row in sorted(last, key=lambda row: float(row["x"]))] == ["'=Ada", "unknown"]
    assert len(list(read_video("out.mp4"))) == 30


def test_enrol_list_recognise_and_forget(run):
    before = files()
    assert run("enroll gallery.npz Zoë pair.mp4 --box 200,0,200,160 --seconds 1")[0] == 0
    assert frames_learned("Zoë") == 25
    assert run("enroll gallery.npz Zoë bo0.jpg bo1.jpg bo.mp4")[0] == 0
    assert run("people gallery.npz --picture people.png")[1].splitlines()[1].startswith("Zoë\t57 frames")
    assert cv2.imread("people.png") is not None
    assert list(csv.DictReader(io.StringIO(run("recognize gallery.npz bo.mp4")[1])))[-1]["name"] == "Zoë"
    assert run("forget gallery.npz Zoë")[0] == 0
    assert files()["gallery.npz"] == before["gallery.npz"]


def test_photos_are_judged_alone_and_rows_name_their_files(run, toys):
    Path("album").mkdir()
    for name, person in ("IMG_1", 0), ("IMG_2", 1), ("IMG_3", 0), ("IMG_4", 0), ("beach", 1):
        cv2.imwrite(f"album/{name}.png", toys.picture(person))
    rows = list(csv.DictReader(io.StringIO(run("recognize gallery.npz album")[1])))
    assert [Path(row["file"]).stem for row in rows if row["name"] == "unknown"] == ["beach", "IMG_2"]
    assert {row["nearest"] for row in rows} == {"'=Ada"}
    assert "Ada," not in run("recognize gallery.npz album --threshold 1.5")[2]


def test_the_cast_becomes_a_gallery_whose_people_are_renamed_and_merged(run):
    assert len(run("cast pair.mp4 cast.npz")[1].splitlines()) == 2
    assert cv2.imread("cast.png") is not None
    assert run(["rename", "cast.npz", "person 1", "Ada"])[0] == 0
    assert "Merged" in run(["rename", "cast.npz", "person 2", "Ada"])[2]
    assert load("cast.npz").names == ["Ada"]


def test_a_gallery_without_an_embedder_says_how_to_gain_one(run):
    assert run("enroll old.npz Ada ada.mp4 --embedder none")[0] == 0
    assert "new gallery" in run("people old.npz")[2]


def test_a_new_gallery_takes_the_prior_given(run):
    for name in ("ada", "bo"):
        assert run(f"enroll new.npz {name} {name}.mp4 --prior prior.npz --seconds 0.2")[0] == 0
    assert load("new.npz").prior == face_prior("pixels-1")


def test_a_camera_is_watched_for_the_seconds_given(run, monkeypatch, toys):
    frames = toys.film(2, 1)

    class Camera:
        def __init__(self, number):
            self.isOpened, self.get, self.release = lambda: True, lambda _: 30.0, lambda: None
            self.read = lambda: (True, frames[0])

    monkeypatch.setattr(cv2, "VideoCapture", Camera)
    assert run("enroll gallery.npz Bo 0 --seconds 0.2")[0] == 0
    assert frames_learned("Bo") >= 1


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("enroll gallery.npz Bo missing.mp4", "missing.mp4"),
        ("enroll gallery.npz Bo bo.mp4 wall.mp4", "No face was found to enrol. The source was wall.mp4"),
        ("enroll new.npz Bo wall.mp4", "No face"),
        ("enroll gallery.npz Bo pair.mp4", "--box"),
        ("enroll gallery.npz Bo pair.mp4 --box 900,0,9,9", "outside the frame"),
        ("enroll gallery.npz Bo bo.mp4 --seconds 0", "--seconds"),
        ("enroll gallery.npz Bo bo.mp4 --prior prior.npz", "another prior"),
        ("enroll new.npz Bo bo.mp4 --prior gallery.npz", "holds a FaceIdentifier"),
        ("enroll ada.mp4 Bo bo.mp4", "not a skappear model file"),
        ("enroll nowhere/new.npz Bo bo.mp4", "does not exist"),
        ("recognize gallery.npz wall.mp4 --output names.csv --video out.mp4", "No face"),
        ("recognize gallery.npz ada.mp4 --output gallery.npz", "also an input"),
        ("recognize subspace.npz ada.mp4", "not a gallery"),
        ("recognize missing.npz ada.mp4", "no gallery"),
        ("people gallery.npz --picture ada.mp4", ".png"),
        ("forget gallery.npz Cy", "'Cy' is not enrolled"),
        ("enroll gallery.npz ada ada.mp4", "resembles '=Ada'"),
        ("enroll gallery.npz bo0.jpg bo1.jpg", "is a file, not a name"),
        ("enroll gallery.npz Bo bo.mp4 --embedder none", "another embedder"),
        ("recognize gallery.npz bo.mp4 --false-accept-rate 5", "between 0 and 1"),
        ("cast bo.mp4 gallery.npz", "exists already"),
        ("cast wall.mp4 new.npz", "No face"),
        ("rename gallery.npz Cy Bo", "'Cy' is not enrolled"),
        ("forget missing.npz Cy", "no gallery"),
    ],
)
def test_a_mistake_is_one_line_and_changes_no_file(run, command, message):
    before = files()
    status, _, said = run(command)
    assert status == 1
    assert message in said
    assert len(said.splitlines()) == 1
    assert files() == before


@pytest.mark.parametrize("fault", [KeyboardInterrupt(), OSError(errno.ENOSPC, "No space left on device")])
def test_ctrl_c_or_a_full_disk_leaves_the_old_gallery(run, monkeypatch, fault):
    def fail(_):
        raise fault

    before = files()
    monkeypatch.setattr(os, "fsync", fail)
    assert run("enroll gallery.npz Bo bo0.jpg")[0] != 0
    assert files() == before


def test_a_kill_leaves_the_old_gallery_and_the_next_command_clears_up(run):
    before = files()
    dying = PRELUDE + "os.fsync = lambda _: os._exit(9); skappear.cli.main()"
    assert (
        subprocess.run([sys.executable, "-c", dying, "enroll", "gallery.npz", "Bo", "bo0.jpg"]).returncode
        == 9
    )
    assert files()["gallery.npz"] == before["gallery.npz"]
    assert run("forget gallery.npz =Ada")[0] == 0
    assert files().keys() == before.keys()


def test_two_enrolments_at_once_lose_nobody(run):
    commands = [
        subprocess.Popen(
            [
                sys.executable,
                "-c",
                PRELUDE + "skappear.cli.main()",
                "enroll",
                "gallery.npz",
                name,
                "bo.mp4",
                "--force",
            ]
        )
        for name in ("Bo", "Cy")
    ]
    assert [command.wait() for command in commands] == [0, 0]
    assert load("gallery.npz").names == ["=Ada", "Bo", "Cy"]
