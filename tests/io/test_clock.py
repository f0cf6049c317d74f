"""Frame numbers and times stay true, or there is a warning."""

import struct
from fractions import Fraction
from types import SimpleNamespace

import av
import numpy as np
import pytest

from skappear.io import read_video
from skappear.io._timeline import Timeline

from .clips import encode, numbered_frames, numbers_of, packets_of

pytestmark = pytest.mark.filterwarnings("error")

FRAMES = numbered_frames(72, (128, 96))
REORDERED = {"x264-params": "keyint=12:scenecut=0:b-adapt=0"}
CODECS = {
    "a.mpg": ("mpeg2video", {"bf": "2", "qmax": "3"}),
    "a.webm": ("libvpx", {"g": "12", "deadline": "realtime"}),
    "a.hevc": ("libx265", None),
    "a.gif": ("gif", None),
}


def clip(folder, name, frames=FRAMES, **settings):
    codec, options = CODECS.get(name, ("libx264", REORDERED))
    return encode(folder / name, frames, codec, options=options, **settings)


def assert_true_from(path, first, rate=25):
    """Frames from the one that shows `first` have their own numbers and times, from any start."""
    for start in (0, first / rate, (first + 14) / rate):
        frames = [frame for frame in read_video(path, start=start).timed() if frame.number >= first]
        numbers, times, images = zip(*frames, strict=True)
        assert list(numbers) == numbers_of(images) == list(range(max(first, round(start * rate)), 72))
        assert times == pytest.approx(np.array(numbers) / rate, abs=1e-3)


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.avi"])
def test_frames_after_a_damaged_key_frame_keep_their_numbers(tmp_path, name):
    path = clip(tmp_path, name)
    start, size, _ = [packet for packet in packets_of(path) if packet[2]][2]
    data = bytearray(path.read_bytes())
    data[start + 4 : start + size] = b"\xff" * (size - 4)
    path.write_bytes(data)
    with pytest.warns(UserWarning, match="damaged"):
        assert_true_from(path, 36)


@pytest.mark.parametrize(
    ("name", "fill"),
    [(name, fill) for name in ("a.mkv", "a.ts", "a.mpg", "a.webm") for fill in (b"", b"\0")]
    + [("a.mp4", b"\0"), ("a.avi", b"\0")],
)
def test_frames_after_a_hole_keep_their_numbers(tmp_path, name, fill):
    path = clip(tmp_path, name)
    data = path.read_bytes()
    start, stop = len(data) * 30 // 100, len(data) * 45 // 100
    path.write_bytes(data[:start] + fill * (stop - start) + data[stop:])
    with pytest.warns(UserWarning) as caught:
        assert_true_from(path, 50)
    assert {str(each.message) for each in caught} == {f"{path} has damaged or missing frames."}


def test_a_recording_that_begins_between_key_frames_counts_from_its_first_picture(tmp_path):
    path = clip(tmp_path, "a.ts")
    data = path.read_bytes()
    path.write_bytes(data[: 3 * 188] + data[packets_of(path)[5][0] :])
    whole = list(read_video(path).timed())
    assert (
        [frame.number + 12 for frame in whole]
        == numbers_of(frame.image for frame in whole)
        == [*range(12, 72)]
    )
    assert [frame[:2] for frame in read_video(path, start=whole[40].time).timed()] == [
        f[:2] for f in whole[40:]
    ]


@pytest.mark.parametrize("first_starts_at", [0, 100, -5000])
def test_times_run_on_across_joined_files(tmp_path, first_starts_at):
    offsets = (max(first_starts_at, 0), max(-first_starts_at, 0))
    parts = [
        clip(tmp_path, "a.ts", frames, muxer={"output_ts_offset": str(offset)}).read_bytes()
        for frames, offset in zip((FRAMES[:36], FRAMES[36:]), offsets, strict=True)
    ]
    (tmp_path / "a.ts").write_bytes(b"".join(parts))
    with pytest.warns(UserWarning, match="joined"):
        assert_true_from(tmp_path / "a.ts", 30)


@pytest.mark.parametrize("name", ["a.ts", "a.mkv"])
def test_a_pause_in_an_undamaged_file_takes_no_numbers(tmp_path, name):
    milliseconds = [*range(0, 1200, 40), *range(2000, 2400, 40)]
    frames = list(read_video(clip(tmp_path, name, FRAMES[:40], milliseconds=milliseconds, sound=2)).timed())
    assert [(frame.number, round(1000 * frame.time)) for frame in frames] == list(enumerate(milliseconds))


@pytest.mark.parametrize("name", ["a.h264", "a.hevc"])
def test_a_bare_stream_has_its_codecs_rate(tmp_path, name):
    assert_true_from(clip(tmp_path, name, rate=10), 0, rate=10)


@pytest.mark.parametrize("options", [REORDERED, {"bf": "0"}])
def test_an_avi_keeps_the_time_of_dropped_frames(tmp_path, options):
    path, ticks = tmp_path / "a.avi", [*range(20), *range(45, 65)]
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", 25, options=options, width=128, height=96)
        pictures = [av.VideoFrame.from_ndarray(frame, format="bgr24") for frame in FRAMES[:40]]
        packets = [packet for picture in [*pictures, None] for packet in stream.encode(picture)]
        for packet, tick in zip(packets, ticks, strict=True):
            packet.pts = packet.dts = tick
            container.mux(packet)
    video = read_video(path)
    assert numbers_of(video) == list(range(40)) and video.timestamps == pytest.approx(np.array(ticks) / 25)
    assert next(read_video(path, start=1).timed())[:2] == (20, 1.8)


def test_a_copy_of_a_bare_stream_with_times_in_storage_order_loses_no_frame(tmp_path):
    with av.open(str(clip(tmp_path, "a.mkv"))) as source, av.open(str(tmp_path / "b.mkv"), "w") as copy:
        stream = copy.add_stream_from_template(source.streams.video[0])
        for place, packet in enumerate(each for each in source.demux() if each.size):
            packet.stream, packet.pts, packet.dts = stream, 40 * place, 40 * place
            copy.mux(packet)
    assert_true_from(tmp_path / "b.mkv", 0)


@pytest.mark.parametrize("name", ["a.ts", "a.mpg", "a.h264", "a.hevc", "a.gif"])
def test_a_file_with_no_stated_length_is_seen_to_be_cut_off(tmp_path, name):
    path = clip(tmp_path, name)
    whole = read_video(path)
    assert len(list(whole)) == 72 and whole.has_ended and not whole.is_cut_off
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 6 // 10 | 1])
    video = read_video(path)
    with pytest.warns(UserWarning) as caught:
        assert 30 < len(list(video)) < 50
    assert video.is_cut_off and "cut off" in str(caught[-1].message)


def test_an_edit_list_that_trims_the_end_is_no_fault(tmp_path):
    path = clip(tmp_path, "a.mp4")
    data = bytearray(path.read_bytes())
    struct.pack_into(">I", data, data.index(b"elst") + 12, 1000)
    path.write_bytes(data)
    video = read_video(path)
    assert numbers_of(video) == list(range(25)) and video.n_frames == 25 and not video.is_cut_off


def test_two_fields_in_packets_of_their_own_are_one_frame():
    codec = SimpleNamespace(name="h264", field_order=2, framerate=Fraction(25), has_b_frames=False)
    container = SimpleNamespace(
        video=SimpleNamespace(codec_context=codec, start_time=0),
        **{"format": "mpegts", "is_stamped": True, "is_transport": True, "is_live": False},
        frame_rate=25,
        seconds=lambda ticks: ticks / 50,
    )
    timeline = Timeline(container)
    slots = [
        timeline.add(SimpleNamespace(pts=n, dts=n, duration=1, is_keyframe=n == 0, is_discard=False))
        for n in range(6)
    ]
    assert [timeline.place(slot) for slot in slots[::2]] == [(0, 0), (1, 0.04), (2, 0.08)]
