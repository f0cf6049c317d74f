"""Pipes, cameras and addresses. Every server is on loopback."""

import contextlib
import io
import itertools
import os
import re
import shutil
import socketserver
import ssl
import subprocess
import sys
import threading
import time
import traceback

import av
import cv2
import numpy as np
import pytest

from skappear._addresses import without_secrets
from skappear.cli import main
from skappear.io import VideoWriter, read_video

from .clips import encode, numbered_frames, numbers_of

FRAMES = numbered_frames(200)
RATE = 50


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    return encode(tmp_path_factory.mktemp("clip") / "a.ts", FRAMES[:60], options={"g": "10"}, sound=2)


@pytest.fixture
def serve():
    """Start a server that gives each connection to a function; return its host and port."""
    with contextlib.ExitStack() as servers:

        def start(answer, tls=None):
            class Handler(socketserver.StreamRequestHandler):
                def handle(self):
                    with contextlib.suppress(OSError, av.FFmpegError):
                        answer(self)

            server = servers.enter_context(socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler))
            if tls:
                server.socket = tls.wrap_socket(server.socket, server_side=True)
            server.daemon_threads = True
            threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
            servers.callback(server.shutdown)
            return f"127.0.0.1:{server.server_address[1]}"

        yield start


def request_of(connection):
    return b"".join(itertools.takewhile(bytes.strip, connection.rfile)).decode()


def respond(connection, *headers):
    request_of(connection)
    connection.wfile.write("\r\n".join(["HTTP/1.0 200 OK", *headers, "\r\n"]).encode())


class Scene:
    """Frames that go by at `RATE` from when they are first watched, whether or not anyone still does."""

    began = None

    def watch(self, until=200):
        self.began = self.began or time.monotonic()
        for number in range(int((time.monotonic() - self.began) * RATE), until):
            time.sleep(max(self.began + number / RATE - time.monotonic(), 0))
            yield FRAMES[number]


def broadcast(file, kind, frames):
    with av.open(file, "w", kind, container_options={"flush_packets": "1"}) as container:
        codec, pixels = ("mjpeg", "yuvj420p") if kind == "mpjpeg" else ("libx264", "yuv420p")
        options = {} if kind == "mpjpeg" else {"tune": "zerolatency", "g": "5"}
        stream = container.add_stream(codec, RATE, options, width=64, height=48, pix_fmt=pixels)
        for frame in frames:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(frame, format="bgr24")))


def http_camera(watch, kind):
    def answer(connection):
        respond(connection, *["Content-Type: multipart/x-mixed-replace;boundary=ffmpeg"] * (kind == "mpjpeg"))
        broadcast(connection.wfile, kind, watch())

    return answer


def rtsp_camera(watch):
    """H.264 in RTP, interleaved on the control connection."""
    description = "v=0\r\ns=x\r\nt=0 0\r\nm=video 0 RTP/AVP 96\r\na=rtpmap:96 H264/90000\r\na=control:one\r\n"

    def answer(connection):
        class Interleaved(io.RawIOBase):
            def write(self, packet):
                is_control = packet[1] == 200
                connection.wfile.write(bytes([36, is_control, *len(packet).to_bytes(2), *packet]))
                return len(packet)

            def writable(self):
                return True

        for _ in range(8):
            request = request_of(connection)
            body = description if request.startswith("DESCRIBE") else ""
            headers = [re.search(r"CSeq: \d+|$", request)[0], "Session: 1", f"Content-Length: {len(body)}"]
            headers.append("Transport: RTP/AVP/TCP;unicast;interleaved=0-1")
            connection.wfile.write("\r\n".join(["RTSP/1.0 200 OK", *headers, "", body]).encode())
            if request.startswith("PLAY"):
                return broadcast(Interleaved(), "rtp", watch())
        return None

    return answer


def live_address(serve, kind, watch):
    if kind == "rtsp":
        return f"rtsp://ada:secret@{serve(rtsp_camera(watch))}/door"
    return f"http://ada:secret@{serve(http_camera(watch, kind))}/door"


def test_standard_input_gives_every_frame(recording):
    script = "import skappear as s, sys; print(*(f.image[8, 40, 1] // 32 for f in s.read_video('-').timed()))"
    run = subprocess.run([sys.executable, "-c", script], input=recording.read_bytes(), capture_output=True)
    assert list(map(int, run.stdout.split())) == [number % 8 for number in range(60)] and not run.stderr


@pytest.mark.skipif(sys.platform == "win32", reason="POSIX pipes")
def test_a_named_pipe_is_read_once_with_its_sound(recording, tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    threading.Thread(target=pipe.write_bytes, args=(recording.read_bytes(),), daemon=True).start()
    video = read_video(pipe, start=1)
    with VideoWriter(tmp_path / "a.mp4", source=video) as writer:
        for frame in video.timed():
            writer.write(frame.image, frame.time)
    assert numbers_of(read_video(tmp_path / "a.mp4")) == list(range(25, 60)) and len(video.timestamps) == 35
    with av.open(str(tmp_path / "a.mp4")) as container:
        assert sum(piece.samples for piece in container.decode(audio=0)) > 45000
    with pytest.raises(ValueError, match="only once"):
        list(video)


@pytest.mark.skipif(sys.platform == "win32", reason="POSIX pipes")
def test_an_mp4_that_a_pipe_cannot_carry_says_why(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    data = encode(tmp_path / "a.mp4", FRAMES, options={"crf": "5"}).read_bytes()
    threading.Thread(target=pipe.write_bytes, args=(data,), daemon=True).start()
    with pytest.raises(ValueError, match="index at the end"):
        list(read_video(pipe))


@pytest.mark.filterwarnings("error", "ignore:The demuxer did not use::skappear.io._container")
@pytest.mark.parametrize("has_length", [True, False])
def test_a_recording_on_a_server_is_fetched_once_and_loses_no_frame(serve, recording, has_length):
    visits = []

    def answer(connection):
        visits.append(connection)
        respond(connection, *[f"Content-Length: {recording.stat().st_size}"] * has_length)
        connection.wfile.write(recording.read_bytes())

    video = read_video(f"http://{serve(answer)}/a.ts")
    frames = iter(video)
    first = next(frames)
    time.sleep(0.3)
    assert numbers_of([first, *frames]) == list(range(60)) and not video.is_live and len(visits) == 1


def self_signed(folder, host):
    """Return a server's TLS context for `host`, and the file of its certificate."""
    if not shutil.which("openssl"):
        pytest.skip("needs openssl")
    key, certificate = folder / f"{host}.key", folder / f"{host}.pem"
    command = f"openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN={host}"
    subprocess.run([*command.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    return context, str(certificate)


@pytest.mark.parametrize("scheme", ["https", "rtsps"])
def test_a_server_must_have_a_trusted_certificate_for_its_name(serve, scheme, tmp_path, monkeypatch):
    def address_of(tls):
        camera = rtsp_camera(Scene().watch) if scheme == "rtsps" else http_camera(Scene().watch, "mpegts")
        return f"{scheme}://{serve(camera, tls).replace('127.0.0.1', 'localhost')}/door"

    (own, own_file), (other, other_file) = (self_signed(tmp_path, host) for host in ("localhost", "other"))
    with pytest.raises(ConnectionError, match="SSL_CERT_FILE"):
        read_video(address_of(own))
    monkeypatch.setenv("SSL_CERT_FILE", own_file)
    assert list(read_video(address_of(own), end=0.1))
    monkeypatch.setenv("SSL_CERT_FILE", other_file)
    with pytest.raises(ConnectionError, match="certificate"):
        read_video(address_of(other))
    monkeypatch.setenv("SKAPPEAR_TLS_VERIFY", "0")
    assert list(read_video(address_of(other), end=0.1))


@pytest.mark.parametrize("kind", ["mpegts", "mpjpeg", "rtsp"])
def test_a_slow_reader_of_a_live_source_gets_recent_frames_at_their_true_times(serve, kind):
    video, frames = read_video(live_address(serve, kind, Scene().watch), end=3.5), []
    for frame in video.timed():
        frames.append(frame)
        time.sleep(0.2)
    numbers, times, images = zip(*frames, strict=True)
    assert video.is_live and "secret" not in video.name and len(frames) < 30
    assert list(numbers) == numbers_of(images) and numbers[0] == 0 and numbers[-1] > 120
    assert times == pytest.approx(np.array(numbers) / RATE, abs=0.5 if kind == "mpjpeg" else 0.001)


@pytest.mark.parametrize("kind", ["mpegts", "mpjpeg", "rtsp"])
def test_a_live_source_is_taken_up_after_a_break_and_given_up_in_the_end(serve, kind):
    scene, ends, frames = Scene(), itertools.chain([130, 200], itertools.repeat(0)), []
    video = read_video(live_address(serve, kind, lambda: scene.watch(next(ends))), timeout=2)
    with (
        pytest.warns(UserWarning, match="broke off"),
        pytest.raises(TimeoutError, match="within 2 s") as caught,
    ):
        frames.extend(video.timed())
    numbers, times, images = zip(*frames, strict=True)
    shown = np.array(numbers_of(images))
    assert shown[-1] > 190 and (np.diff(numbers) > 0).all() and (np.diff(times) > 0).all()
    assert times == pytest.approx(shown / RATE, abs=0.5)
    assert "secret" not in "".join(traceback.format_exception(caught.value))


@pytest.mark.parametrize("scheme", ["http", "rtsp"])
def test_a_silent_server_is_a_timeout_that_keeps_the_password_to_itself(serve, scheme):
    address = f"{scheme}://ada:secret@{serve(lambda _: time.sleep(2))}/door?pwd=secret"
    with pytest.raises(TimeoutError, match=r"door did not answer within 0\.3 s") as caught:
        read_video(address, timeout=0.3)
    assert "secret" not in str(caught.value) and caught.value.__context__ is None


@pytest.mark.parametrize("arguments", [["--people"], ["--people", "URL"], ["--detections", "URL"]])
def test_no_message_of_the_command_has_the_password(serve, capsys, arguments):
    def refuse(connection):
        request_of(connection)
        connection.wfile.write(b"HTTP/1.0 401 Unauthorized\r\n\r\n")

    address = f"http://ada:secret@{serve(refuse)}/door"
    with pytest.raises(SystemExit):
        main(["track", address, *(each.replace("URL", address) for each in arguments)])
    message = capsys.readouterr().err
    assert "/door" in message and "secret" not in message


@pytest.mark.parametrize(
    "address",
    [
        "rtsp://ada:se@cr/e#t secret@host/door",
        "rtsp:/ada:secret@host/door",
        "rtmp://ada:secret@host/door",
        "https://host/door?user=ada&password=secret",
        "rtsp://host/door=ada_password=secret_channel=1",
    ],
)
def test_a_password_is_left_out_wherever_an_address_has_it(address):
    assert re.fullmatch(r"See \w+:/+host/door now", without_secrets(f"See {address} now"))


def test_a_camera_is_opened_once_timed_by_the_clock_and_released(monkeypatch):
    opened, released = [], []

    class Capture:
        def __init__(self, number):
            self.frames, self.number = Scene().watch(), number
            opened.append(number)

        def isOpened(self):
            return self.number == 0

        def get(self, _):
            return RATE

        def read(self):
            return True, next(self.frames)

        def release(self):
            released.append(self.number)

    monkeypatch.setattr(cv2, "VideoCapture", Capture)
    video = read_video("0")
    video.stop_at(0.5)
    numbers, times, images = zip(*video.timed(), strict=True)
    assert list(numbers) == numbers_of(images) and opened == released == [0]
    assert video.frame_rate == RATE and video.timestamps == list(times) == sorted(times) and times[-1] < 0.5
    with pytest.raises(OSError, match="Camera 1"):
        read_video(1)
