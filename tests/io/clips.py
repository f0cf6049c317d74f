"""Small videos whose frames say which they are."""

from fractions import Fraction

import av
import cv2
import numpy as np

SOUND_RATE = 48000


def numbered_frames(count, size=(64, 48)):
    """Noisy frames with their number in three patches of grey, as octal digits."""
    frames = np.random.default_rng(0).integers(100, 130, (count, size[1], size[0], 3), dtype=np.uint8)
    for number, frame in enumerate(frames):
        for place, digit in enumerate(f"{number:03o}"):
            frame[:16, 16 * place : 16 * place + 16] = 16 + 32 * int(digit)
    return frames


def numbers_of(frames):
    return [int("".join(str(level // 32) for level in frame[8, 8:48:16, 1]), 8) for frame in frames]


def beeps(seconds):
    """Silence, with a short tone at the start of each half second."""
    times = np.arange(round(seconds * SOUND_RATE)) / SOUND_RATE
    return (0.5 * np.sin(2 * np.pi * 1000 * times) * (times % 0.5 < 0.05)).astype(np.float32)


def encode(
    path,
    frames,
    codec="libx264",
    *,
    rate=25,
    milliseconds=None,
    muxer=None,
    options=None,
    sound=0,
    set_up=None,
):
    """Write `frames`, and `sound` seconds of beeps; `set_up` may change the video stream first."""
    with av.open(str(path), "w", container_options=muxer) as container:
        quiet = {"x265-params": "log-level=none:keyint=12:pools=none"} if codec == "libx265" else {}
        stream = container.add_stream(codec, rate, options=quiet | (options or {}))
        stream.codec_context.height, stream.codec_context.width = frames[0].shape[:2]
        stream.codec_context.pix_fmt = {"ffv1": "bgr0", "mjpeg": "yuvj420p", "gif": "rgb8"}.get(
            codec, "yuv420p"
        )
        if milliseconds:
            stream.codec_context.time_base = Fraction(1, 1000)
        if set_up:
            set_up(stream)
        audio = container.add_stream("aac", SOUND_RATE, layout="mono") if sound else None
        for number, frame in enumerate(frames):
            picture = av.VideoFrame.from_ndarray(frame, format="bgr24")
            picture.pts = milliseconds[number] if milliseconds else number
            container.mux(stream.encode(picture))
        container.mux(stream.encode())
        if sound:
            samples = av.AudioFrame.from_ndarray(beeps(sound)[None], "fltp", "mono")
            samples.sample_rate, samples.pts = SOUND_RATE, 0
            container.mux(audio.encode(samples) + audio.encode())
    return path


def packets_of(path):
    """Return where in the file each video packet starts, its size, and whether it is a key frame."""
    with av.open(str(path)) as container:
        return [(each.pos, each.size, each.is_keyframe) for each in container.demux(video=0) if each.size]


def save_image(path, image):
    path.write_bytes(cv2.imencode(path.suffix, image)[1].tobytes())
