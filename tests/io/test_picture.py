"""Pictures have the shape, orientation and tone that a player gives them."""

import pickle
from fractions import Fraction

import av
import numpy as np
import pytest
from av.stream import Disposition
from av.video.reformatter import ColorPrimaries, Colorspace, ColorTrc

from skappear.io import read_video

from .clips import encode, numbered_frames, numbers_of

pytestmark = pytest.mark.filterwarnings("error")


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts"])
@pytest.mark.parametrize(("shape", "width"), [(Fraction(2), 128), (Fraction(3, 4), 48)])
def test_pixels_that_are_not_square_are_stretched(tmp_path, name, shape, width):
    def set_up(stream):
        stream.codec_context.sample_aspect_ratio = shape

    path = encode(tmp_path / name, numbered_frames(12), set_up=set_up)
    assert {frame.shape for frame in read_video(path)} == {(48, width, 3)}


@pytest.mark.parametrize("turns", range(4))
@pytest.mark.parametrize("is_mirrored", [False, True])
def test_video_is_turned_and_mirrored_as_its_matrix_says(tmp_path, turns, is_mirrored):
    frames = np.zeros((2, 48, 64, 3), np.uint8)
    frames[:, :16, :32] = 255
    path = encode(
        tmp_path / "a.mp4", frames, set_up=lambda s: s.set_display_rotation(90 * turns, is_mirrored)
    )
    frame, expected = next(iter(read_video(path))), np.rot90(frames[0], turns)
    assert np.array_equal(frame > 128, (expected[:, ::-1] if is_mirrored else expected) > 128)
    assert frame.flags.c_contiguous


def test_a_change_of_resolution_gives_frames_of_each_size(tmp_path):
    sizes = [(64, 48), (128, 96)]
    parts = [encode(tmp_path / "a.h264", numbered_frames(5, size)).read_bytes() for size in sizes]
    (tmp_path / "a.h264").write_bytes(b"".join(parts))
    frames = list(read_video(tmp_path / "a.h264").timed())
    assert [(f.number, f.image.shape[1]) for f in frames] == list(enumerate([64] * 5 + [128] * 5))


def write_streams(path, *streams):
    """Write video streams, each given as its codec, frames and disposition."""
    with av.open(str(path), "w") as container:
        added = [container.add_stream(codec, 25) for codec, _, _ in streams]
        for stream, (codec, frames, disposition) in zip(added, streams, strict=True):
            stream.codec_context.height, stream.codec_context.width, stream.disposition = (
                *frames[0].shape[:2],
                disposition,
            )
            stream.codec_context.pix_fmt = "yuvj420p" if codec == "mjpeg" else "yuv420p"
        for stream, (_, frames, _) in zip(added, streams, strict=True):
            for frame in frames:
                container.mux(stream.encode(av.VideoFrame.from_ndarray(frame, format="bgr24")))
            container.mux(stream.encode())
    return path


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv"])
@pytest.mark.parametrize(
    ("first", "dispositions"),
    [
        (("mjpeg", np.zeros((1, 96, 128, 3), np.uint8)), (Disposition.default, 0)),
        (("libx264", np.zeros((9, 16, 16, 3), np.uint8)), (Disposition.default, 0)),
        (("libx264", np.zeros((9, 48, 64, 3), np.uint8)), (0, Disposition.default)),
    ],
    ids=["a still", "a preview", "another angle"],
)
def test_the_main_stream_is_read_though_it_is_not_the_first(tmp_path, name, first, dispositions):
    main = ("libx264", numbered_frames(9), dispositions[1])
    path = write_streams(tmp_path / name, (*first, dispositions[0]), main)
    assert numbers_of(read_video(path)) == list(range(9))


def test_cover_art_is_no_video(tmp_path):
    path = write_streams(tmp_path / "a.mp4", ("mjpeg", numbered_frames(1), Disposition.attached_pic))
    with pytest.raises(ValueError, match="no video"):
        read_video(path)


def test_hdr_keeps_its_mid_tones_and_tells_highlights_apart(tmp_path):
    # BT.2408's levels: 18% grey is 26 nits and reference white 203.
    power = (np.array([0, 26, 203, 600]) / 10000) ** (2610 / 16384)
    signal = ((3424 / 4096 + 2413 / 128 * power) / (1 + 2392 / 128 * power)) ** (2523 / 32)
    image = np.broadcast_to(np.repeat(np.round(255 * signal), 16)[:, None], (32, 64, 3)).astype(np.uint8)

    def set_up(stream):
        stream.codec_context.pix_fmt, stream.codec_context.color_trc = "yuv420p10le", ColorTrc.SMPTE2084
        stream.codec_context.color_primaries, stream.codec_context.colorspace = (
            ColorPrimaries.BT2020,
            Colorspace.BT2020,
        )

    path = encode(tmp_path / "a.mp4", [np.ascontiguousarray(image)], set_up=set_up)
    black, grey, white, highlight = next(iter(read_video(path)))[16, 8::16, 1].tolist()
    assert black < 3 and grey == pytest.approx(255 * (26 / 203) ** (1 / 2.4), abs=6)
    assert 215 < white < highlight - 15


def test_an_open_file_can_be_sent_to_another_process(tmp_path):
    video = read_video(encode(tmp_path / "a.mp4", numbered_frames(3)))
    assert numbers_of(video) == numbers_of(pickle.loads(pickle.dumps(video))) == [0, 1, 2]
