import csv
import signal
import subprocess
import sys
import time

import cv2
import numpy as np
import pytest

from skappear import read_video
from skappear.datasets import make_crossing, make_face_clip, make_moving_target
from skappear.geometry import iou
from skappear.io import VideoWriter, read_mot, write_mot

BOX = ["--box", "20,100,40,40", "--verifier", "none"]


def write_clip(path, frames):
    with VideoWriter(path) as writer:
        for frame in frames:
            writer.write(frame)
    return path


def boxes_of(rows):
    return np.array([[row[column] for column in "xywh"] for row in rows], dtype=float)


@pytest.fixture(scope="module")
def scene():
    return make_moving_target(30)


@pytest.fixture(scope="module")
def clip(scene, tmp_path_factory):
    return write_clip(tmp_path_factory.mktemp("clip") / "clip.mp4", scene.frames)


def test_a_box_is_followed_into_a_csv_and_a_video(track, clip, scene, tmp_path):
    assert track(clip, *BOX, "--output", "a.csv", "--video", "a.mp4")[:2] == (0, [])
    rows = list(csv.DictReader((tmp_path / "a.csv").read_text().splitlines()))
    assert iou(boxes_of(rows), scene.boxes).min() > 0.6
    assert len(list(read_video("a.mp4"))) == 30


def test_the_box_belongs_to_the_first_frame_from_the_start(track, clip, scene):
    _, rows, _ = track(clip, "--box", "40 100 40 40", "--start", 1, "--end", 2, "--frame-rate", 10)
    assert [(int(row["frame"]), float(row["time"])) for row in rows] == [(n, n / 10) for n in range(10, 20)]
    assert iou(boxes_of(rows), scene.boxes[10:20]).min() > 0.6


def test_a_folder_with_a_non_ascii_name_is_read_in_order(track, scene, tmp_path):
    folder = tmp_path / "données" / "视频 (1)"
    folder.mkdir(parents=True)
    for number, frame in zip((1, 2, 10), scene.frames[::2], strict=False):
        (folder / f"{number}.png").write_bytes(cv2.imencode(".png", frame)[1].tobytes())
    assert boxes_of(track(folder, *BOX)[1])[:, 0] == pytest.approx([20, 24, 28], abs=1.5)


@pytest.mark.parametrize("every", [1, 5])
def test_people_keep_their_ids_through_a_crossing(track, tmp_path, every):
    scene = make_crossing(2, 80)
    write_clip(tmp_path / "a.mp4", scene.frames)
    write_mot("det.txt", [(n, -1, *box) for n, boxes in enumerate(scene.detections) for box in boxes])
    options = ["--detections", "det.txt", "--detect-every", every, "--min-length", 1]
    assert track("a.mp4", "--people", *options, "--output", "a.txt", "--summary", "a.html")[0] == 0
    rows = read_mot("a.txt")
    apart = rows[np.abs(rows[:, 0] - 40) > 8]
    person = iou(apart[:, None, 2:6], scene.boxes[apart[:, 0].astype(int)]).argmax(axis=1)
    assert len(set(zip(apart[:, 1], person, strict=True))) == 2 and len(apart) > 100
    assert (tmp_path / "a.html").read_text().count('alt="Track') == 2


def test_unbounded_detection_scores_are_pointed_out(track, clip):
    write_mot("det.txt", [(0, -1, 20, 100, 40, 40, 67.5)])
    status, rows, messages = track(clip, "--detections", "det.txt", "--end", 0.1)
    assert status == 0 and rows and "scores above 1" in messages[0]


def test_corners_are_read_when_an_option_says_so(track, clip):
    write_mot("det.txt", [(n, -1, 200, 150, 241, 191, -1) for n in range(30)])
    status, _, messages = track(clip, "--detections", "det.txt")
    assert status == 1 and "--box-format xyxy" in messages[0]
    status, rows, _ = track(clip, "--detections", "det.txt", "--box-format", "xyxy")
    assert status == 0 and boxes_of(rows)[0] == pytest.approx([200, 150, 40, 40], abs=1)


@pytest.mark.parametrize(
    ("frames", "box", "options", "cause"),
    [
        (range(60), (20, 100, 40, 40, 0.9), [], "longer video"),
        (range(30), (900, 100, 40, 40, 0.9), [], "larger video"),
        (range(30), (20, 100, 40, 40, 0.01), [], "highest score is 0.01"),
        (range(4, 30, 5), (20, 100, 40, 40, 0.9), ["--detect-every", 5], "starts at frame 5"),
        (range(9), (20, 100, 40, 40, 0.9), ["--start", 1], "no boxes in frames 26 to 30"),
    ],
)
def test_detections_that_do_not_fit_name_the_cause(track, clip, frames, box, options, cause):
    write_mot("det.txt", [(n, -1, *box) for n in frames])
    status, _, messages = track(clip, "--detections", "det.txt", *options)
    assert status == 1 and cause in messages[0]


@pytest.mark.usefixtures("model_home")
def test_faces_are_found_and_a_clip_without_one_is_an_error(track, clip, tmp_path):
    scene = make_face_clip(n_frames=12)
    _, rows, _ = track(write_clip(tmp_path / "a.mp4", scene.frames), "--faces", "--detect-every", 3)
    assert {row["id"] for row in rows} == {"1"} and iou(boxes_of(rows), scene.boxes).min() > 0.4
    status, _, messages = track(clip, "--faces", "--end", 0.2, "--output", "a.csv")
    assert (status, messages) == (1, [f"Error: No face was found in {clip}."])
    assert not (tmp_path / "a.csv").exists()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["absent.mp4", *BOX], "absent.mp4"),
        (["old.csv", *BOX], "also an input|not a video"),
        (["CLIP"], "--box"),
        (["CLIP", *BOX, "--faces"], "one of"),
        (["CLIP", "--box", "1,2,3"], "four numbers"),
        (["CLIP", "--box", "400,300,40,40"], "320x240"),
        (["CLIP", *BOX, "--region", "400,300,40,40"], "outside"),
        (["CLIP", *BOX, "--start", "60"], "from 60 s"),
        (["CLIP", *BOX, "--frame-rate", "fast"], "--frame-rate"),
        (["CLIP", *BOX, "--target", "cat"], "person"),
        (["CLIP", *BOX, "--configuration", "best"], "default"),
        (["CLIP", *BOX, "--video", "CLIP"], "also an input"),
        (["CLIP", *BOX, "--video", "a.gif"], ".mp4"),
        (["CLIP", *BOX, "--video", "absent/a.mp4"], "does not exist"),
        (["CLIP", "--detections", "old.csv"], "also an input"),
        (["CLIP", "--detections", "absent.txt"], "absent.txt"),
        (["CLIP", *BOX, "--boxes"], "--boxes"),
    ],
)
def test_a_mistake_gets_one_line_and_changes_no_file(track, clip, tmp_path, arguments, cause):
    (tmp_path / "old.csv").write_text("earlier")
    status, _, messages = track(
        *[clip if each == "CLIP" else each for each in arguments], "--output", "old.csv"
    )
    assert status != 0 and len(messages) == 1 and any(each in messages[0] for each in cause.split("|"))
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


def test_a_cut_off_video_keeps_its_results_and_says_so(track, scene, tmp_path):
    path = write_clip(tmp_path / "a.mkv", scene.frames)
    path.write_bytes(path.read_bytes()[:-9000])
    status, rows, messages = track(path, *BOX)
    assert status == 0 and 0 < len(rows) < 30 and "ended early" in messages[0]
    (tmp_path / "a.csv").write_text("finished")
    assert "a.partial.csv" in track(path, *BOX, "--output", "a.csv")[2][1]
    assert (tmp_path / "a.csv").read_text() == "finished"


@pytest.mark.skipif(sys.platform == "win32", reason="POSIX signals")
@pytest.mark.parametrize("stop", ["SIGTERM", "SIGKILL"])
def test_a_stopped_run_leaves_readable_results(scene, tmp_path, stop):
    cv2.imwrite(str(tmp_path / "0.png"), scene.frames[0])
    for number in range(1, 5000):
        (tmp_path / f"{number}.png").hardlink_to(tmp_path / "0.png")
    results, video = tmp_path / "a.csv", tmp_path / "a.mp4"
    command = [sys.executable, "-m", "skappear", "track", tmp_path, *BOX, "-o", results, "--video", video]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        while process.poll() is None and not (results.exists() and results.read_text().count("\n") > 150):
            time.sleep(0.02)
        process.send_signal(signal.Signals[stop])
        said = process.communicate()[1]
    rows = list(csv.DictReader(results.read_text().splitlines()))
    assert process.returncode != 0 and "Traceback" not in said
    assert 150 <= len(rows) < 5000 and rows[-1]["confidence"]
    assert len(list(read_video(video))) >= (len(rows) - 1 if stop == "SIGTERM" else 75)


def test_running_out_of_room_gets_one_line_and_spares_the_old_video(track, clip, tmp_path):
    resource = pytest.importorskip("resource")
    assert track(clip, *BOX, "--video", "a.mp4")[0] == 0
    earlier = (tmp_path / "a.mp4").read_bytes()
    run = subprocess.run(
        [sys.executable, "-m", "skappear", "track", clip, *BOX, "--video", "a.mp4"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (len(earlier) // 2,) * 2),
        capture_output=True,
        text=True,
    )
    assert run.returncode == 1 and run.stderr.count("\n") == 1 and "a.partial.mp4" in run.stderr
    assert (tmp_path / "a.mp4").read_bytes() == earlier


def test_help_imports_no_heavy_library():
    script = "import sys, skappear.cli; print({'numpy', 'cv2', 'av', 'numba', 'rich'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "set()\n"
