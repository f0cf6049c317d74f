import csv
import shutil
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest

from skappear import Tracks, read_video
from skappear.datasets import make_face_clip, make_moving_target
from skappear.geometry import iou
from skappear.io import VideoWriter, write_mot
from skappear.viz import _box_window

# The square's centre goes from x = 40 to 138, at y = 120.
BOX = ["--box", "20,100,40,40", "--verifier", "none"]
LINE = ["--line", "80,0,80,240"]


def write_clip(path, frames):
    with VideoWriter(path) as writer:
        for frame in frames:
            writer.write(frame)
    return path


def rows_of(path):
    return list(csv.DictReader(Path(path).read_text("utf-8").splitlines()))


@pytest.fixture(scope="module")
def scene():
    return make_moving_target(50)


@pytest.fixture(scope="module")
def clip(scene, tmp_path_factory):
    return write_clip(tmp_path_factory.mktemp("clip") / "clip.mp4", scene.frames)


@pytest.mark.parametrize("refine", [[], ["--refine"]])
def test_every_answer_is_written(track, clip, refine):
    outputs = ["--timeline", "stays.csv", "--crossings", "line.csv", "--crops", "crops", "--video", "a.mp4"]
    zone = ["--zone", "(60,0) (110,0) (110,240) (60,240)"]
    status, printed, messages = track(clip, *BOX, *LINE, *zone, *outputs, "--summary", "a.html", *refine)
    assert (status, printed) == (0, []) and messages[-1].endswith("Crossings: 1 right, 0 left.")
    (crossing,), (stay,) = rows_of("line.csv"), rows_of("stays.csv")
    assert list(crossing) == ["time", "id", "direction"] and list(stay) == ["id", "start", "end", "seconds"]
    assert float(crossing["time"]) == pytest.approx(0.8, abs=0.05) and crossing["direction"] == "right"
    assert [float(stay["start"]), float(stay["seconds"])] == pytest.approx([0.4, 1], abs=0.09)
    assert len(list(Path("crops").glob("*/*.jpg"))) == 50
    frames = list(read_video("a.mp4"))
    assert len(frames) == 50 and frames[0][200:, 79:81].mean() > 170
    page = Path("a.html").read_text()
    assert "<strong>1</strong> right" in page and page.count("<span title") == 1


def test_refined_text_has_the_frames_in_which_the_target_was_hidden(track, scene):
    write_mot("det.txt", [(n, -1, *box, 1) for n, box in enumerate(scene.boxes) if not 20 <= n < 28])
    frames = np.array(scene.frames)
    frames[20:28, 95:145, 55:120] = 128
    clip = write_clip("a.mp4", frames)
    options = clip, "--detections", "det.txt", "--target", "object"
    assert track(*options, "-o", "causal.txt")[0] == track(*options, "--refine", "-o", "refined.txt")[0] == 0
    assert len(Tracks.read("causal.txt")) < 50
    assert iou(Tracks.read("refined.txt").box, scene.boxes).min() > 0.8


def test_a_pipe_can_be_refined_into_text_but_not_into_pictures(scene, tmp_path):
    stream = write_clip(tmp_path / "a.mkv", scene.frames[:10]).read_bytes()
    command = [sys.executable, "-m", "skappear", "track", "-", *BOX, "--refine"]
    assert subprocess.run(command, input=stream, capture_output=True).stdout.count(b"visible") == 10
    run = subprocess.run([*command, "--video", tmp_path / "b.mp4"], input=stream, capture_output=True)
    assert run.returncode == 1 and b"read only once" in run.stderr and not (tmp_path / "b.mp4").exists()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--crossings", "a.csv"], "goes with --line"),
        (["--line", "1,2,3"], "two different points"),
        (["--line", "500,0,500,240"], "outside the 320x240 frame"),
        (["--line", "0,0.5,1,0.5"], "in pixels"),
        (["--zone", "0,0,9,9"], "three or more corners"),
        (["--timeline", "-", "--output", "-"], "Only one output"),
        (["--timeline", "a.csv", *LINE, "--crossings", "a.csv"], "Two outputs"),
        (["--timeline", "a.mp4"], "is text"),
        (["--crops", "."], "new or empty folder"),
        (["--refine", "--video", "a.gif"], ".mp4"),
        (["--corrections", "old.txt"], "expected five values"),
        (["--draw"], "one of"),
    ],
)
def test_a_mistake_gets_one_line_and_leaves_no_file(track, clip, tmp_path, arguments, cause):
    (tmp_path / "old.txt").write_text("1,2,3,4")
    status, _, messages = track(clip, *BOX, *arguments)
    assert status == 1 and len(messages) == 1 and cause in messages[0]
    assert [path.name for path in tmp_path.iterdir()] == ["old.txt"]


@pytest.mark.parametrize("text", ["1.0,70,100,40,40\n", "\ufeffFrame;x1;y1;x2;y2\r\n25;70;100;110;140\r\n"])
def test_a_later_box_corrects_the_track_or_starts_it(track, clip, scene, text):
    Path("later.csv").write_bytes(text.encode())
    assert track(clip, "--box", "200,20,40,40", "--corrections", "later.csv", "-o", "a.csv")[0] == 0
    tracks = Tracks.read("a.csv")
    overlaps = iou(tracks.box, scene.boxes)
    assert overlaps[:25].max() == 0 and overlaps[25:].min() > 0.6 and len(set(tracks.id)) == 1
    assert track(clip, "--corrections", "later.csv")[1][0]["frame"] == "25"


def test_a_correction_after_the_end_is_pointed_out(track, clip):
    Path("later.csv").write_text("time,x,y,w,h\n25,70,100,40,40\n")
    status, _, messages = track(clip, *BOX, "--corrections", "later.csv")
    assert status == 0 and "after the end" in messages[0]


@pytest.mark.parametrize(
    ("code", "cause"), [("(20, 100, 40, 40)", None), ("(0, 0, 0, 0)", "No box"), ("os._exit(134)", "--pick")]
)
def test_a_box_is_drawn_in_a_window(track, clip, monkeypatch, code, cause):
    script = f"import cv2, os, runpy; cv2.selectROI = lambda *_, **__: print('Select!') or {code}; "
    script += f"runpy.run_path({_box_window.__file__!r}, run_name='__main__')"
    monkeypatch.setattr(_box_window, "_COMMAND", [sys.executable, "-c", script])
    status, rows, messages = track(clip, "--draw", "--end", 0.1)
    assert (status == 1 and cause in messages[0]) if cause else rows[0]["y"] == "100.00"


@pytest.mark.usefixtures("model_home")
def test_a_detection_is_picked_by_its_number_in_the_first_frame(track):
    scene = make_face_clip(n_frames=5)
    width = scene.frames[0].shape[1]
    clip = write_clip("a.mp4", [np.hstack([frame, frame]) for frame in scene.frames])
    for _ in range(2):
        assert track(clip, "--faces", "--first-frame", "first.png")[0] == 0
    assert cv2.imread("first.png").shape[1] == 2 * width
    assert track(clip, "--faces", "--pick", 2, "-o", "a.csv")[0] == 0
    assert iou(Tracks.read("a.csv").box, np.add(scene.boxes, (width, 0, 0, 0))).min() > 0.4
    assert "the first frame has 2" in track(clip, "--faces", "--pick", 3)[2][0]
    cv2.imwrite("photo.png", scene.frames[0])
    assert "another picture" in track(clip, "--first-frame", "photo.png")[2][0]


def test_a_files_classes_reach_every_output(track, clip, scene):
    rows = [f"{n + 1},{x + 1},{y + 1},{w},{h},1,=dog" for n, (x, y, w, h) in enumerate(scene.boxes)]
    Path("det.csv").write_text("\n".join(["frame,x,y,w,h,score,class", *rows]))
    outputs = (
        "-o",
        "a.csv",
        "--timeline",
        "stays.csv",
        *LINE,
        "--crossings",
        "line.csv",
        "--summary",
        "a.html",
    )
    assert track(clip, "--detections", "det.csv", "--target", "object", *outputs)[0] == 0
    for name in ("a.csv", "stays.csv", "line.csv"):
        assert {row["label"] for row in rows_of(name)} == {"'=dog"}
    assert set(Tracks.read("a.csv").label) == {"=dog"} and "<td>=dog</td>" in Path("a.html").read_text()


@pytest.mark.usefixtures("model_home")
def test_objects_are_followed_by_their_class(track, data_home):
    clip = data_home / "clips/dog.mp4"
    rows = track(clip, "--objects", "dog, car", "--end", 1)[1]
    assert {row["label"] for row in rows} == {"dog"}
    assert "Did you mean 'dog'" in track(clip, "--objects", "dgo")[2][0]


def test_missing_association_weights_are_named(track, clip):
    for what in (BOX, ["--people", "--detector", "motion"]):
        status, _, messages = track(clip, *what, "--association", "absent.json")
        assert status == 1 and "absent.json" in messages[0]


@pytest.fixture
def folder(clip, tmp_path):
    (folder := tmp_path / "videos").mkdir()
    for name in ("a.mp4", "b.mp4", "b.MOV"):
        shutil.copy(clip, folder / name)
    (folder / "bad.mp4").write_text("no video")
    return folder


def test_a_folder_runs_in_parallel_and_one_bad_file_stops_no_other(track, clip, folder):
    options = *BOX, "--end", 0.4, "--output", "out", "--video", folder, "--timeline", "out/{name}/stays.csv"
    status, _, messages = track("videos", *options, "--jobs", 2)
    assert status == 1 and messages[-1] == "Error: 1 of 4 videos failed."
    assert sum("bad.mp4: Error" in message for message in messages) == 1
    alone = track(clip, *BOX, "--end", 0.4)[1]
    for name in ("a", "b-mp4", "b-MOV"):
        assert rows_of(f"out/{name}.csv") == alone and len(rows_of(f"out/{name}/stays.csv")) == 1
    (folder / "bad.mp4").unlink()
    status, _, messages = track("videos", *options, "--jobs", 1)
    assert status == 0 and len(messages) == 3 and len(list(folder.glob("*-annotated.mp4"))) == 3


def test_each_video_has_its_own_detections(track, folder):
    for name, x in (("a", 20), ("b", 200)):
        write_mot(f"{name}.txt", [(0, -1, x, 100, 40, 40, 1)])
    videos = folder / "a.mp4", folder / "b.mp4", "--end", 0.1, "-j", 1, "-o", "out"
    assert track(*videos, "--detections", "{name}.txt", "--target", "object", "--format", "mot")[0] == 0
    assert [Tracks.read(f"out/{name}.txt").box[0, 0] for name in "ab"] == pytest.approx([20, 200], abs=2)
    assert "needs its own --detections" in track(*videos, "--detections", "a.txt")[2][0]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [([], "--output FOLDER"), (["-o", "a.csv"], "{name}"), (["--show"], "one video"), (["-"], "of its own")],
)
def test_several_videos_never_share_an_output(track, folder, arguments, cause):
    status, _, messages = track(folder, *BOX, *arguments)
    assert status == 1 and len(messages) == 1 and cause in messages[0]


def test_a_dask_cluster_does_the_same(track, clip, folder):
    distributed = pytest.importorskip("distributed")
    options = {"processes": False, "dashboard_address": None, "host": "127.0.0.1", "protocol": "tcp"}
    with distributed.LocalCluster(n_workers=1, threads_per_worker=2, **options) as cluster:
        status, _, messages = track(
            folder, *BOX, "--end", 0.2, "-o", "out", "--dask", cluster.scheduler_address
        )
    assert status == 1 and messages[-1] == "Error: 1 of 4 videos failed."
    assert rows_of("out/a.csv") == track(clip, *BOX, "--end", 0.2)[1]


def test_help_is_in_groups_and_imports_nothing_heavy():
    script = "import sys, atexit; atexit.register(lambda: print('numpy' in sys.modules));"
    script += "from skappear.cli import main; main(['track', '--help'])"
    text = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout
    assert text.index("Follow one target:") < text.index("--box") < text.index("Outputs") and "False" in text
