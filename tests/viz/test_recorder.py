import csv
import sys

import cv2
import numpy as np
import pytest

from skappear import Track, read_video
from skappear.io import VideoWriter, read_mot
from skappear.results import Identity
from skappear.viz import Overlay, Recorder, _window


def track(id=1, x=10.0, status="visible", angle=0.0):
    return Track((x, 30.0, 20.0, 20.0), angle, status, 0.9, None, id)


def named(label, status="known"):
    return track(), Identity(label, 0.8, None, status)


def rows_of(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def record(video, results, failure=None, **outputs):
    with Recorder(video, **outputs) as recorder:
        for frame, tracks in zip(video.timed(), results, strict=False):
            recorder.add(frame, tracks)
        if failure:
            raise failure
    return recorder


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    path = tmp_path_factory.mktemp("clip") / "<i>clip.mp4"
    with VideoWriter(path, 10) as writer:
        for _ in range(10):
            writer.write(np.zeros((64, 96), np.uint8))
    return read_video(path)


def test_csv_has_every_track_and_mot_text_the_visible_ones(video, tmp_path):
    results = [[track()], [], [track(status="occluded"), track(2, x=40.5)]]
    record(video, results, output=tmp_path / "a.csv")
    assert (tmp_path / "a.csv").read_text().splitlines() == [
        "frame,time,id,x,y,w,h,status,confidence",
        "0,0.0000,1,10.00,30.00,20.00,20.00,visible,0.900",
        "2,0.2000,1,10.00,30.00,20.00,20.00,occluded,0.900",
        "2,0.2000,2,40.50,30.00,20.00,20.00,visible,0.900",
    ]
    record(video, results, output=tmp_path / "a.txt")
    assert read_mot(tmp_path / "a.txt")[:, :3].tolist() == [[0, 1, 10], [2, 2, 40.5]]


def test_names_stay_text_in_csv_and_html(video, tmp_path):
    names = ["=1+1", 'Zoë, "Z"\r\nJr', "<b>"]
    results = [[named(name)] for name in names] + [[named(None, "unknown")], [named(None, "undecided")]]
    record(video, results, output=tmp_path / "a.csv", summary=tmp_path / "a.html", names=True)
    assert [row["name"] for row in rows_of(tmp_path / "a.csv")] == ["'=1+1", *names[1:], "unknown", ""]
    page = (tmp_path / "a.html").read_text(encoding="utf-8")
    assert "&lt;b&gt;" in page and "<b>" not in page and "<i>" not in page
    assert page.count("data:image/jpeg") == 2


def test_short_tracks_are_left_out_and_lasting_ones_keep_their_first_rows(video, tmp_path):
    results = [
        [track(1)],
        [track(1), track(2)],
        [track(1, status="occluded"), track(2)],
        [track(1)],
        [track(3)],
    ]
    recorder = record(video, results, output=tmp_path / "a.csv", summary=tmp_path / "a.html", min_length=0.3)
    assert [row["frame"] + row["id"] for row in rows_of(tmp_path / "a.csv")] == ["01", "11", "21", "31"]
    page = (tmp_path / "a.html").read_text(encoding="utf-8")
    assert recorder.n_tracks == page.count('alt="Track') == 1
    assert "<td>0:00:00.0</td><td>0:00:00.3</td><td>3</td>" in page


def test_a_region_keeps_tracks_while_their_centre_is_inside(video, tmp_path):
    record(video, [[track(x=x)] for x in (0, 25, 45, 60)], output=tmp_path / "a.csv", region=(30, 0, 30, 64))
    assert [row["frame"] for row in rows_of(tmp_path / "a.csv")] == ["1", "2"]


def test_an_output_is_never_an_input_or_another_output(video, tmp_path):
    source = video.paths[0]
    (tmp_path / "link.mp4").symlink_to(source)
    (tmp_path / "twin.mp4").hardlink_to(source)
    for path in (source, tmp_path / "link.mp4", tmp_path / "twin.mp4"):
        with pytest.raises(ValueError, match="also an input"):
            Recorder(video, annotated=path)
    with pytest.raises(ValueError, match="Two outputs"):
        Recorder(video, output=tmp_path / "a", summary=tmp_path / "." / "a")


@pytest.mark.parametrize("failure", [ValueError("no face"), KeyboardInterrupt()])
def test_a_run_without_results_leaves_the_folder_as_it_was(video, tmp_path, failure):
    (tmp_path / "a.csv").write_text("earlier")
    with pytest.raises(type(failure)):
        record(video, [[], []], failure, output=tmp_path / "a.csv", annotated=tmp_path / "a.mp4")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


def test_a_late_failure_keeps_both_the_old_file_and_the_new_results(video, tmp_path):
    (tmp_path / "a.csv").write_text("earlier")
    with pytest.raises(OSError) as caught:
        record(video, [[track()]] * 3, OSError("The disk is full"), output=tmp_path / "a.csv")
    assert (tmp_path / "a.csv").read_text() == "earlier" and len(rows_of(tmp_path / "a.partial.csv")) == 3
    assert "a.partial.csv" in caught.value.__notes__[0]


def test_an_interrupted_rerun_spares_finished_results(video, tmp_path):
    record(video, [[track()]] * 10, output=tmp_path / "a.csv")
    for name in ("a.partial.csv", "a.partial-2.csv"):
        with pytest.raises(KeyboardInterrupt), pytest.warns(UserWarning, match=name):
            record(video, [[track()]] * 3, KeyboardInterrupt(), output=tmp_path / "a.csv")
        assert [len(rows_of(tmp_path / each)) for each in ("a.csv", name)] == [10, 3]


@pytest.mark.parametrize(
    ("output", "name"),
    [
        ("output", "b.npz"),
        ("output", "b.mp4"),
        ("output", "b.dat"),
        ("summary", "b.jpg"),
        ("annotated", "b.mp4"),
    ],
)
def test_a_file_of_another_kind_is_not_replaced(video, tmp_path, output, name):
    (tmp_path / name).write_bytes(video.paths[0].read_bytes())
    with pytest.raises((ValueError, FileExistsError), match=name):
        Recorder(video, **{output: tmp_path / name})


@pytest.mark.skipif(sys.platform == "win32", reason="POSIX permissions")
@pytest.mark.parametrize("name", ["a.mp4", "a.mov", "a.mkv", "a.avi"])
def test_pictures_of_faces_are_private_and_replace_their_own_kind(video, tmp_path, name):
    outputs = {"annotated": tmp_path / name, "summary": tmp_path / "a.html"}
    for count in (10, 4):
        record(video, [[track()]] * count, **outputs)
        assert [path.stat().st_mode & 0o777 for path in tmp_path.iterdir()] == [0o600] * 2
        assert len(list(read_video(tmp_path / name))) == count
        (tmp_path / "a.html").chmod(0o644)


def test_rows_about_photos_have_their_file_names(tmp_path):
    for name in ("=ada.png", "bo.png"):
        cv2.imwrite(str(tmp_path / name), np.zeros((64, 96), np.uint8))
    record(read_video(tmp_path), [[named("Ada")]] * 2, output=tmp_path / "a.csv", names=True)
    assert [row["file"] for row in rows_of(tmp_path / "a.csv")] == ["'=ada.png", "bo.png"]


def test_a_region_and_the_video_follow_a_change_of_resolution(tmp_path):
    for number, shape in enumerate([(128, 192), (64, 96)]):
        cv2.imwrite(str(tmp_path / f"{number}.png"), np.zeros(shape, np.uint8))
    outputs = {"output": tmp_path / "a.csv", "annotated": tmp_path / "a.mp4"}
    record(read_video(tmp_path), [[track(x=130)], [track(x=60)]], region=(120, 0, 60, 128), **outputs)
    assert len(rows_of(tmp_path / "a.csv")) == 2
    assert [frame.shape for frame in read_video(tmp_path / "a.mp4")] == [(128, 192, 3)] * 2


def with_window_code(monkeypatch, code):
    script = f"import cv2, os, runpy; {code}; runpy.run_path({_window.__file__!r}, run_name='__main__')"
    monkeypatch.setattr(_window, "_COMMAND", [sys.executable, "-c", script])


def test_the_window_shows_annotated_frames_until_q(video, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with_window_code(
        monkeypatch,
        "cv2.namedWindow = cv2.resizeWindow = lambda *_: None; keys = [ord('q'), -1];"
        "cv2.imshow = lambda _, picture: cv2.imwrite('shown.png', picture);"
        "cv2.waitKey = lambda _: keys.pop()",
    )
    with pytest.raises(KeyboardInterrupt):
        record(video, [[track()]] * 9, show=True, output=tmp_path / "a.csv")
    assert len(rows_of(tmp_path / "a.csv")) == 2 and cv2.imread("shown.png").max() > 200


def test_a_window_that_kills_its_process_is_an_error(video, tmp_path, monkeypatch):
    with_window_code(monkeypatch, "cv2.namedWindow = lambda *_: os._exit(134)")
    with pytest.raises(OSError, match="display"):
        record(video, [[track()]], show=True, output=tmp_path / "a.csv")
    assert not list(tmp_path.iterdir())


def test_the_overlay_dashes_hidden_boxes_trails_and_leaves_the_frame_alone():
    frame, overlay = np.zeros((240, 320), np.uint8), Overlay()
    solid = overlay.draw(frame, [track(x=100)], 0.0)
    dashed = overlay.draw(frame, [track(x=200, status="occluded")], 0.1)
    assert not frame.any() and solid[49:51, 101:119].max(axis=(0, 2)).min() > 100
    assert dashed[34:48, 219:221].max(axis=(1, 2)).min() < 100 < dashed[49:51, 150].max()
    assert overlay.draw(frame, [track(x=200)], 9.0)[49:51, 150].max() == 0
