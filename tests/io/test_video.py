import threading
import wave

import numpy as np
import pytest

from skappear.io import read_video

from .clips import encode, numbered_frames, numbers_of, save_image

FORMATS = [
    ("a.mp4", "libx264", {"x264-params": "keyint=12:scenecut=0:b-adapt=0"}),
    ("open-gop.mp4", "libx264", {"x264-params": "keyint=10:scenecut=0:b-adapt=0:open-gop=1"}),
    ("refresh.mp4", "libx264", {"x264-params": "keyint=10:bframes=0:intra-refresh=1"}),
    ("a.mkv", "libx264", {"g": "12"}),
    ("a.ts", "libx264", {"g": "12"}),
    ("h264.avi", "libx264", {"x264-params": "keyint=12:scenecut=0:b-adapt=0"}),
    ("raw.h264", "libx264", {"g": "12"}),
    ("mpeg4.avi", "mpeg4", {"bf": "2", "qmax": "3"}),
    ("a.mpg", "mpeg2video", {"bf": "2", "qmax": "3"}),
    ("a.webm", "libvpx", {"g": "12", "deadline": "realtime"}),
]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("name", "codec", "options"), FORMATS, ids=[each[0] for each in FORMATS])
def test_frames_keep_their_numbers_and_times_from_any_start(tmp_path, name, codec, options):
    path = encode(tmp_path / name, numbered_frames(50), codec, options=options)
    for first in (0, 1, 11, 26, 27, 28, 29, 36, 40, 49):
        video = read_video(path, start=first / 25)
        numbers, times, images = zip(*video.timed(), strict=True)
        assert list(numbers) == numbers_of(images) == list(range(first, 50))
        assert times == pytest.approx(np.arange(first, 50) / 25)
        assert video.frame_rate == pytest.approx(25)


def test_lossless_pixels_and_odd_sizes_come_back_on_every_pass(tmp_path):
    frames = numbered_frames(5, size=(63, 47))
    video = read_video(encode(tmp_path / "12:30 视频 %d.mkv", frames, "ffv1"))
    assert video.timestamps == pytest.approx([0, 0.04, 0.08, 0.12, 0.16])
    assert np.array_equal(list(video), frames) and np.array_equal(list(video), frames)


def test_tags_that_are_not_utf8_do_no_harm(tmp_path):
    path = encode(tmp_path / "a.avi", numbered_frames(3), "mjpeg")
    path.write_bytes(path.read_bytes().replace(b"Lavf", "Zoë!".encode("latin-1")))
    assert numbers_of(read_video(path)) == [0, 1, 2]


def test_a_given_frame_rate_replaces_the_timing(tmp_path):
    path = encode(tmp_path / "a.mp4", numbered_frames(30), options={"g": "5"})
    video = read_video(path, frame_rate=10, start=1.2, end=1.5)
    assert numbers_of(video) == [12, 13, 14]
    assert (video.timestamps, video.n_frames) == (pytest.approx([1.2, 1.3, 1.4]), 3)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", ["a.mp4", "a.mkv"])
def test_variable_frame_rate_keeps_its_times(tmp_path, name):
    path = encode(tmp_path / name, numbered_frames(6), milliseconds=[0, 40, 80, 500, 520, 1000])
    assert read_video(path).timestamps == pytest.approx([0, 0.04, 0.08, 0.5, 0.52, 1])
    assert numbers_of(read_video(path, start=0.3)) == [3, 4, 5]


@pytest.mark.filterwarnings("error")
def test_webm_without_a_duration_gives_every_frame(tmp_path):
    path = encode(tmp_path / "live.webm", numbered_frames(20), "libvpx", muxer={"live": "1"})
    video = read_video(path)
    assert (len(list(video)), video.n_frames, video.frame_rate) == (20, None, pytest.approx(25))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", ["a.mp4", "a.mkv"])
def test_sound_that_outlasts_the_picture_is_no_fault(tmp_path, name):
    assert len(list(read_video(encode(tmp_path / name, numbered_frames(10), sound=2)))) == 10


@pytest.mark.parametrize(
    ("name", "codec", "muxer"),
    [("a.avi", "mjpeg", None), ("a.mkv", "ffv1", None), ("a.mp4", "mjpeg", {"movflags": "faststart"})],
)
def test_a_cut_off_file_gives_its_frames_and_warns(tmp_path, name, codec, muxer):
    path = encode(tmp_path / name, numbered_frames(60), codec, muxer=muxer)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 6 // 10])
    with pytest.warns(UserWarning) as caught:
        frames = list(read_video(path))
    assert 15 < len(frames) < 45 and numbers_of(frames[:15]) == list(range(15))
    assert any("ended early" in str(each.message) for each in caught)


@pytest.mark.parametrize("content", [b"", b"not a video\n" * 400, bytes(range(256)) * 20])
@pytest.mark.parametrize("name", ["a.mp4", "a.txt", "a.png"])
def test_a_file_with_no_frames_is_an_error(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(ValueError, match=name):
        list(read_video(tmp_path / name))


def test_other_sources_without_frames_are_errors(tmp_path):
    with pytest.raises(FileNotFoundError, match="absent"):
        read_video(tmp_path / "absent.mp4")
    with pytest.raises(ValueError, match="no images"):
        read_video(tmp_path)
    with wave.open(str(tmp_path / "a.wav"), "wb") as sound:
        sound.setparams((1, 2, 8000, 0, "NONE", ""))
        sound.writeframes(bytes(800))
    with pytest.raises(ValueError, match="no video"):
        read_video(tmp_path / "a.wav")
    with pytest.raises(ValueError, match="no readable frame from 9 s"):
        list(read_video(encode(tmp_path / "a.mp4", numbered_frames(3)), start=9))


@pytest.mark.parametrize("bad", [{"start": -1}, {"start": 2, "end": 1}, {"frame_rate": 0}, {"end": np.nan}])
def test_impossible_times_are_refused(tmp_path, bad):
    with pytest.raises(ValueError, match="must be"):
        read_video(tmp_path, **bad)


def test_frames_past_the_size_limit_are_refused(tmp_path):
    wide = np.zeros((1, 2, 16400, 3), np.uint8)
    save_image(tmp_path / "a.png", wide[0])
    for path in (tmp_path / "a.png", encode(tmp_path / "a.mkv", wide, "ffv1")):
        with pytest.raises(ValueError, match="limited to 16384"):
            list(read_video(path))


def test_leaving_early_stops_the_decoder(tmp_path):
    before = threading.active_count()
    frames = read_video(encode(tmp_path / "a.mp4", numbered_frames(40))).timed()
    next(frames)
    assert threading.active_count() == before + 1
    frames.close()
    assert threading.active_count() == before


def test_the_uncompressed_avi_that_crashes_opencv(data_home):
    folder = data_home / "gait" / "weizmann"
    assert np.array_equal(
        list(read_video(folder / "ido_walk_raw.avi")), list(read_video(folder / "ido_walk.avi"))
    )
