import itertools
import threading
import wave
from fractions import Fraction

import av
import cv2
import numpy as np
import pytest
from PIL import Image

from skappear.io import VideoWriter, read_video


def numbered_frames(count, size=(64, 48)):
    """Noisy frames with their number in two patches of grey, as octal digits."""
    frames = np.random.default_rng(0).integers(100, 130, (count, size[1], size[0], 3), dtype=np.uint8)
    for number, frame in enumerate(frames):
        frame[:16, :16], frame[:16, 16:32] = 16 + 32 * (number // 8), 16 + 32 * (number % 8)
    return frames


def numbers_of(frames):
    return [8 * (int(frame[8, 8, 1]) // 32) + int(frame[8, 24, 1]) // 32 for frame in frames]


def encode(
    path, frames, codec="libx264", *, milliseconds=None, rotation=0, muxer=None, options=None, sound=0
):
    with av.open(str(path), "w", container_options=muxer) as container:
        stream = container.add_stream(codec, 25, options=options)
        stream.codec_context.height, stream.codec_context.width = frames[0].shape[:2]
        stream.codec_context.pix_fmt = {"ffv1": "bgr0", "mjpeg": "yuvj420p"}.get(codec, "yuv420p")
        if rotation:
            stream.set_display_rotation(rotation)
        if milliseconds:
            stream.codec_context.time_base = Fraction(1, 1000)
        audio = container.add_stream("aac", 8000, layout="mono") if sound else None
        for number, frame in enumerate(frames):
            picture = av.VideoFrame.from_ndarray(frame, format="bgr24")
            picture.pts = milliseconds[number] if milliseconds else number
            container.mux(stream.encode(picture))
        container.mux(stream.encode())
        if sound:
            silence = av.AudioFrame.from_ndarray(np.zeros((1, 8000 * sound), np.float32), "fltp", "mono")
            silence.sample_rate, silence.pts = 8000, 0
            container.mux(audio.encode(silence) + audio.encode())
    return path


def save_image(path, image):
    path.write_bytes(cv2.imencode(path.suffix, image)[1].tobytes())


FORMATS = [
    ("a.mp4", "libx264", {"x264-params": "keyint=12:scenecut=0:b-adapt=0"}),
    ("open-gop.mp4", "libx264", {"x264-params": "keyint=10:scenecut=0:b-adapt=0:open-gop=1"}),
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


@pytest.mark.parametrize(("rotation", "mark"), [(90, (-8, 8)), (-90, (8, -8)), (180, (-8, -8))])
def test_phone_video_is_turned_as_a_player_turns_it(tmp_path, rotation, mark):
    frames = np.zeros((2, 48, 64, 3), np.uint8)
    frames[:, :16, :16] = 255
    path = encode(tmp_path / "phone.mp4", frames, rotation=rotation)
    frame = next(iter(read_video(path)))
    assert frame.shape == ((48, 64, 3) if rotation == 180 else (64, 48, 3))
    assert frame[mark].min() > 240 and frame.flags.c_contiguous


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


def test_a_folder_is_read_in_natural_order_without_strays(tmp_path):
    folder = tmp_path / "données" / "视频 (1)"
    (folder / "3.png").mkdir(parents=True)
    frames = numbered_frames(11)
    for number, name in [(1, "1.png"), (2, "2.png"), (10, "10.PNG"), (0, "preview.png")]:
        save_image(folder / name, frames[number])
    for name in ("._1.png", "Thumbs.db", "notes.txt"):
        (folder / name).write_text("stray")
    with pytest.warns(UserWarning, match="preview.png"):
        assert numbers_of(read_video(folder)) == [1, 2, 10]


@pytest.mark.parametrize("stray", ["cover2024.png", "frame1 (copy).png"])
def test_a_stray_is_left_out_even_with_a_number_in_its_name(tmp_path, stray):
    (tmp_path / "img").mkdir()
    frames = numbered_frames(4)
    for frame, name in zip(frames, [stray, "frame1.png", "frame2.png", "frame3.png"], strict=True):
        save_image(tmp_path / name, frame)
    with pytest.warns(UserWarning, match="Left out"):
        assert numbers_of(read_video(tmp_path)) == [1, 2, 3]


@pytest.mark.parametrize("suffix", [".mp4", ".mov", ".mkv", ".avi"])
def test_each_container_keeps_the_frames_and_their_rate(tmp_path, suffix):
    with VideoWriter(tmp_path / f"out{suffix}", 10) as writer:
        for frame in numbered_frames(6):
            writer.write(frame)
    video = read_video(tmp_path / f"out{suffix}")
    assert numbers_of(video) == list(range(6))
    assert video.timestamps == pytest.approx(np.arange(6) / 10)


def test_a_damaged_image_is_skipped_and_the_rest_keep_their_numbers(tmp_path):
    for number, frame in enumerate(numbered_frames(3)):
        save_image(tmp_path / f"{number}.png", frame)
    (tmp_path / "1.png").write_bytes(b"")
    with pytest.warns(UserWarning, match="1.png"):
        assert [frame.number for frame in read_video(tmp_path).timed()] == [0, 2]


def test_grey_deep_and_transparent_images_read_alike(tmp_path):
    grey = numbered_frames(1)[0, ..., 0]
    kinds = [grey, grey.astype(np.uint16) * 257, np.dstack([grey] * 3 + [np.full_like(grey, 255)])]
    for number, (image, suffix) in enumerate(itertools.product(kinds, ["png", "tif"])):
        save_image(tmp_path / f"{number}.{suffix}", image)
    assert np.array_equal(list(read_video(tmp_path)), [np.dstack([grey] * 3)] * 6)


def test_a_photo_is_turned_as_its_tag_says(tmp_path):
    tags = Image.Exif()
    tags[0x0112] = 6
    Image.new("RGB", (64, 48)).save(tmp_path / "a.jpg", exif=tags)
    assert [frame.shape for frame in read_video(tmp_path / "a.jpg")] == [(64, 48, 3)]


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


@pytest.mark.filterwarnings("error")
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


def test_the_uncompressed_avi_that_crashes_opencv(data_home):
    folder = data_home / "gait" / "weizmann"
    assert np.array_equal(
        list(read_video(folder / "ido_walk_raw.avi")), list(read_video(folder / "ido_walk.avi"))
    )
