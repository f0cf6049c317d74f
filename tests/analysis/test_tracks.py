import re
import runpy
import stat
import sys
from pathlib import Path

import av
import cv2
import numpy as np
import pytest

from skappear import FaceIdentifier, Identity, Track, Tracks, read_video, save
from skappear.analysis import _collector, cut_out

ROOT = Path(__file__).parents[2]
HEADER = "frame,time,id,x,y,w,h,status,confidence\n"
NAMES = ['Zoë, "Z"', "=cmd", "O'Hara", "007"]


@pytest.fixture
def tracks():
    def results(n):
        for id, name in enumerate(NAMES, 1):
            track = Track((n + 0.25, 10 * id, 20, 8), 0, "occluded" if n == 5 else "visible", 0.5, None, id)
            yield (
                track,
                Identity(name, 0.75, None, "known", name, 0.5)
                if n
                else Identity(None, 0.5, None, "undecided"),
            )

    return Tracks.collect(map(list, map(results, range(10))), frame_rate=10)


def assert_same(found, expected):
    assert list(found.columns) == list(expected.columns) and found.frame_rate == pytest.approx(10)
    for name, column in expected.columns.items():
        np.testing.assert_array_equal(found.columns[name], column)


def test_the_pages_example_runs(capsys):
    exec(re.findall(r"```python\n(.*?)```", (ROOT / "docs/answers.md").read_text("utf-8"), re.DOTALL)[0], {})
    assert "went right" in capsys.readouterr().out


@pytest.mark.usefixtures("model_home")
def test_the_blur_example_spares_one_face_and_keeps_the_sound(data_home, tmp_path, monkeypatch):
    clips = data_home / "faces/voxceleb/id10001"
    source, gallery, output = clips / "9mQ11vBs1wc/00001.mp4", tmp_path / "gallery.npz", tmp_path / "out.mp4"
    save(FaceIdentifier().enroll("Ada", read_video(clips / "1zcIwhmdeo4/00001.mp4", end=1)), gallery)
    monkeypatch.setattr(sys, "argv", ["", str(source), str(gallery), "Ada", str(output)])
    runpy.run_path(str(ROOT / "examples/blur_faces.py"))
    guest, interviewer = (200, 145, 70, 90), (420, 105, 70, 100)
    for before, after in zip(read_video(source), read_video(output), strict=True):
        change = cv2.absdiff(before, after)
        assert cut_out(change, guest).mean() < 6 < cut_out(change, interviewer).mean()
    with av.open(output) as container:
        assert container.streams.audio


@pytest.mark.parametrize(
    "resave",
    [
        lambda text: text,
        lambda text: "\ufeff" + text.replace("\n", "\r\n") + ",,,,,,,,,,\r\n",
        lambda text: "Results\n\n" + text.replace(",", ";").replace(".", ",").replace("ë;", "ë,"),
        lambda text: "\n".join([text.splitlines()[0].upper(), *text.splitlines()[:0:-1]]),
    ],
    ids=["as written", "by Excel", "with decimal commas", "sorted otherwise"],
)
def test_a_csv_reads_back_however_it_was_saved(tracks, tmp_path, resave):
    tracks.write(path := tmp_path / "tracks.csv")
    path.write_bytes(resave(path.read_text("utf-8")).encode())
    assert_same(Tracks.read(path), tracks)


def test_pandas_is_optional_and_its_files_read_back(tracks, tmp_path, monkeypatch):
    pytest.importorskip("pandas")
    table = tracks.to_pandas()
    assert list(table) == [*HEADER.strip().split(","), "name", "probability", "nearest", "score"]
    table.to_csv(tmp_path / "tracks.csv")
    assert_same(Tracks.read(tmp_path / "tracks.csv"), tracks)
    monkeypatch.setitem(sys.modules, "pandas", None)
    with pytest.raises(ImportError, match="pip install pandas"):
        tracks.to_pandas()


def test_mot_text_holds_what_was_seen_and_what_refinement_placed(tracks, tmp_path):
    tracks.write(tmp_path / "raw.txt")
    tracks.refine().write(tmp_path / "refined.txt")
    raw, refined = (Tracks.read(tmp_path / name, frame_rate=10) for name in ("raw.txt", "refined.txt"))
    assert 5 not in raw.frame and (tmp_path / "raw.txt").read_text().startswith("1,1,1.25,11.00,")
    np.testing.assert_allclose(refined.box, tracks.box, atol=0.01)
    np.testing.assert_allclose(refined.time, tracks.time)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (HEADER + "0,0,1,0,0,5,5,visible,1\n\n1,0.04,1,0,x,5,5,visible,1\n", "line 4: y is not a number"),
        (HEADER + "0,0,1,0,0,5\n", "line 2: expected 9 values"),
        (HEADER + "0,0,1,0,0,5,0,visible,1\n", "line 2: a box's width and height"),
        (HEADER + "0,0,1,0,,5,5,visible,1\n", "line 2: the box is missing"),
        (HEADER + "0,0,1,0,0,5,5,seen,1\n", "line 2: the status is one of"),
        (HEADER + "0,0,1,0,0,5,5,visible,1\n" * 2, "Track 1 has two rows in frame 0"),
        (HEADER + "0,1,1,0,0,5,5,visible,1\n1,0,1,0,0,5,5,visible,1\n", "Time runs backwards"),
        ("frame,time,x,y,w,h,status\n", "no column 'id'"),
        ("1,-1,10,10,5,5,0.9\n", "marks a detection"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(tmp_path, text, message):
    (tmp_path / "bad.csv").write_text(text)
    with pytest.raises(ValueError, match=message):
        Tracks.read(tmp_path / "bad.csv")


def test_crops_are_the_boxes_pixels_saved_privately_and_never_over_others(tracks, tmp_path):
    frames = np.random.default_rng(0).integers(0, 255, (10, 45, 40, 3), np.uint8)
    for number, frame in enumerate(frames):
        cv2.imwrite(str(tmp_path / f"{number}.png"), frame)
    video = read_video(tmp_path, frame_rate=10, start=0.3)
    frame, track, picture = next(tracks.crops(video))
    assert (frame.number, track.id) == (3, 1)
    np.testing.assert_array_equal(picture, frames[3, 10:18, 3:24])

    tracks.save_crops(video, folder := tmp_path / "crops")
    assert sorted(int(path.stem) for path in (folder / "4").iterdir()) == [3, 4, 6, 7, 8, 9]
    assert cv2.imread(str(folder / "4/000003.jpg")).shape == (5, 21, 3)
    assert sys.platform == "win32" or stat.S_IMODE(folder.stat().st_mode) == 0o700
    with pytest.raises(FileExistsError, match="new or empty folder"):
        tracks.save_crops(video, folder)


def test_a_column_that_is_first_used_late_is_blank_before(monkeypatch):
    monkeypatch.setattr(_collector, "_CHUNK_ROWS", 2)
    labels = [None] * 5 + ["dog"] + [None] * 20
    tracks = Tracks.collect(Track((0, 0, 4, 4), 0, "visible", 1, None, 1, label) for label in labels)
    assert tracks.label.tolist() == labels and tracks.name is None and tracks.shot is None


def test_collecting_keeps_a_videos_own_numbers_and_times(tmp_path):
    for number in range(6):
        cv2.imwrite(str(tmp_path / f"{number}.png"), np.zeros((8, 8), np.uint8))
    track = Track((0, 0, 4, 4), 0, "visible", 1, None, 1, label="dog")
    tracks = Tracks.collect((frame, track) for frame in read_video(tmp_path, frame_rate=2, start=1).timed())
    assert (tracks.frame.tolist(), tracks.time[0], tracks.frame_rate) == ([2, 3, 4, 5], 1, 2)
    assert next(tracks.frames()) == (2, 1, [track]) and tracks.intervals()[0].label == "dog"
