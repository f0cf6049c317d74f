import av
import cv2
import numpy as np
import pytest

from skappear.io import VideoWriter, read_video

from .clips import SOUND_RATE, encode, numbered_frames, numbers_of

pytestmark = pytest.mark.filterwarnings("error")


def copy(video, path, has_times=True):
    with VideoWriter(path, source=video) as writer:
        for frame in video.timed():
            writer.write(frame.image, frame.time if has_times else None)
    return path


def heard(path):
    """Return when each beep starts and when the sound ends, in seconds after the first picture."""
    with av.open(str(path)) as container:
        origin = float(container.streams.video[0].start_time * container.streams.video[0].time_base)
        pieces = list(container.decode(audio=0))
    samples = np.concatenate([piece.to_ndarray()[0] for piece in pieces])
    loud = np.flatnonzero(np.abs(samples) > 0.2)
    marks = np.array([*loud[np.diff(loud, prepend=-SOUND_RATE) > SOUND_RATE / 10], len(samples)])
    *starts, end = pieces[0].time - origin + marks / SOUND_RATE
    return starts, end


@pytest.mark.parametrize(
    ("source", "output"), [("a.mp4", "b.mp4"), ("a.mkv", "b.mov"), ("a.ts", "b.mkv"), ("a.mp4", "b.avi")]
)
def test_sound_is_in_step_between_a_start_and_an_end(tmp_path, source, output):
    path = encode(tmp_path / source, numbered_frames(100), options={"g": "12"}, sound=4)
    delay = heard(path)[0][2] - 1
    starts, end = heard(copy(read_video(path, start=1.2, end=2.8), tmp_path / output))
    # AVI has no way to hide the 21 ms that prime the encoder.
    assert starts == pytest.approx(np.array([0.3, 0.8, 1.3]) + delay, abs=0.025 if "avi" in output else 0.003)
    assert end == pytest.approx(1.6, abs=0.05)


def test_sound_is_in_step_with_frames_written_at_the_steady_rate(tmp_path):
    video = read_video(encode(tmp_path / "a.mp4", numbered_frames(50), sound=2), start=1.2)
    assert heard(copy(video, tmp_path / "b.mp4", has_times=False))[0] == pytest.approx([0.3], abs=0.003)


def test_sound_that_outlasts_the_picture_is_kept(tmp_path):
    video = read_video(encode(tmp_path / "a.mp4", numbered_frames(10), sound=2))
    assert heard(copy(video, tmp_path / "b.mp4"))[1] == pytest.approx(2, abs=0.05)


def test_sound_stays_in_step_across_joined_files(tmp_path):
    path = encode(tmp_path / "a.ts", numbered_frames(50), sound=1.9)
    once = np.array(heard(path)[0])
    path.write_bytes(path.read_bytes() * 3)
    with pytest.warns(UserWarning, match="joined"):
        starts, _ = heard(copy(read_video(path), tmp_path / "b.mp4"))
    assert starts == pytest.approx(np.concatenate([once, once + 2, once + 4]), abs=0.022)


def test_retimed_frames_have_no_sound_and_a_late_writer_says_that_it_has_none(tmp_path):
    path = encode(tmp_path / "a.mp4", numbered_frames(10), sound=1)
    with av.open(str(copy(read_video(path, frame_rate=5), tmp_path / "b.mp4"))) as container:
        assert not container.streams.audio
    frames = list(video := read_video(path))
    with pytest.warns(UserWarning, match="sound"), VideoWriter(tmp_path / "b.mp4", source=video) as writer:
        writer.write(frames[0])
    with pytest.raises(ValueError, match="also an input"):
        VideoWriter(path, source=video)


@pytest.mark.parametrize(
    ("size", "red_and_blue"), [((480, 640), (0.299, 0.114)), ((720, 1280), (0.2126, 0.0722))]
)
def test_colours_are_tagged_and_right_even_if_the_tag_is_ignored(tmp_path, size, red_and_blue):
    blue, green, red = colour = (40, 200, 90)
    with VideoWriter(tmp_path / "a.mp4") as writer:
        writer.write(np.full((*size, 3), colour, np.uint8))
    with av.open(str(tmp_path / "a.mp4")) as container:
        frame = next(container.decode(video=0))
    luma = green + np.dot(red_and_blue, (red - green, blue - green))
    assert frame.to_ndarray()[9, 9] == pytest.approx(16 + 219 * luma / 255, abs=1.5)
    assert frame.colorspace in (1, 6)
    assert next(iter(read_video(tmp_path / "a.mp4")))[9, 9].tolist() == pytest.approx(colour, abs=3)


def test_untagged_hd_is_copied_untagged_with_the_same_values(tmp_path):
    paths = [encode(tmp_path / "a.mp4", np.full((1, 720, 1280, 3), (40, 200, 90), np.uint8))]
    seen = []
    for path in [*paths, copy(read_video(paths[0]), tmp_path / "b.mp4")]:
        with av.open(str(path)) as container:
            frame = next(container.decode(video=0))
            seen.append([100 * frame.colorspace, *frame.to_ndarray()[[9, 730, 1000], 9].tolist()])
    assert seen[1] == pytest.approx(seen[0], abs=2)


def test_a_frame_of_another_shape_is_fitted_between_bars(tmp_path):
    with VideoWriter(tmp_path / "a.mp4") as writer:
        writer.write(np.zeros((64, 128), np.uint8))
        writer.write(np.full((32, 32), 255, np.uint8))
    frame = list(read_video(tmp_path / "a.mp4"))[1]
    assert np.flatnonzero(frame[32, :, 1] > 128).tolist() == list(range(32, 96))


@pytest.mark.parametrize("name", ["a.avi", "a.mp4"])
def test_a_gap_of_hours_is_kept(tmp_path, name):
    with VideoWriter(tmp_path / name) as writer:
        for frame, time in zip(numbered_frames(3), (0, 0.04, 30000), strict=True):
            writer.write(frame, time)
    *_, held, last = read_video(tmp_path / name).timed()
    assert numbers_of([held.image, last.image]) == [1, 2] and last.time == 30000


@pytest.mark.parametrize("suffix", [".mp4", ".mov", ".mkv", ".avi"])
def test_each_container_keeps_the_frames_and_their_rate(tmp_path, suffix):
    with VideoWriter(tmp_path / f"out{suffix}", 10) as writer:
        for frame in numbered_frames(6):
            writer.write(frame)
    video = read_video(tmp_path / f"out{suffix}")
    assert numbers_of(video) == list(range(6))
    assert video.timestamps == pytest.approx(np.arange(6) / 10)


@pytest.mark.parametrize("name", ["a.mp4", "a.mov", "a.mkv"])
def test_written_video_is_h264_that_opencv_reads_too(tmp_path, name):
    frames, times = numbered_frames(4, size=(63, 47)), [5, 5.04, 5.5, 5.54]
    with VideoWriter(tmp_path / name) as writer:
        for frame, time in zip(
            [frames[0], frames[1, ..., 0], frames[2, ::-1][::-1], frames[3]], times, strict=True
        ):
            writer.write(frame, time)
    video = read_video(tmp_path / name)
    assert numbers_of(video) == [0, 1, 2, 3] and video.timestamps == pytest.approx([0, 0.04, 0.5, 0.54])
    assert cv2.VideoCapture(str(tmp_path / name)).read()[1].shape == (48, 64, 3)
    with av.open(str(tmp_path / name)) as container:
        assert container.streams.video[0].codec_context.name == "h264"
