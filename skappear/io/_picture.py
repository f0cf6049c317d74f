"""Decoded frames in the shape, orientation and tone that a player gives them."""

import av
import cv2
import numpy as np
from av.filter import Graph
from av.video.reformatter import ColorPrimaries, ColorRange, ColorTrc, Interpolation, VideoReformatter

from ._frame import check_frame_size

# For each kind of HDR, the signal level at which highlights start to roll off, and reference white (BT.2408).
_HDR_LEVELS: dict[int, tuple[float, float]] = {
    ColorTrc.SMPTE2084: (0.5, 0.58),
    ColorTrc.ARIB_STD_B67: (0.62, 0.75),
}
_WIDE_GAMUTS = (ColorPrimaries.BT2020, ColorPrimaries.SMPTE431, ColorPrimaries.SMPTE432)


class Display:
    """Turns one stream's frames into BGR images with square pixels."""

    def __init__(self, stream: av.VideoStream, name: str) -> None:
        self._codec, self._name = stream.codec_context, name
        # A container's pixel shape overrides the codec's, which may change along the stream.
        stated = stream.sample_aspect_ratio
        self._pixel_shape = stated if stated != self._codec.sample_aspect_ratio else None
        self._converter = VideoReformatter()
        self._tone_maps: dict[tuple[object, ...], Graph] = {}

    def __call__(self, frame: av.VideoFrame) -> np.ndarray:
        matrix = frame.side_data.get("DISPLAYMATRIX")
        width = max(round(frame.width * (self._pixel_shape or self._codec.sample_aspect_ratio or 1)), 1)
        check_frame_size(self._name, width, frame.height)
        if frame.color_trc in _HDR_LEVELS or frame.color_primaries in _WIDE_GAMUTS:
            frame = self._to_standard_range(frame)
        method = None if width == frame.width else Interpolation.BICUBIC
        image = self._converter.reformat(frame, width, format="bgr24", interpolation=method).to_ndarray()
        return np.ascontiguousarray(image if matrix is None else _oriented(image, bytes(matrix)))

    def _to_standard_range(self, frame: av.VideoFrame) -> av.VideoFrame:
        kind = (frame.width, frame.height, frame.format.name, frame.color_trc, frame.color_range)
        if kind not in self._tone_maps:
            self._tone_maps = {kind: _tone_map(frame)}
        self._tone_maps[kind].vpush(frame)
        return self._tone_maps[kind].vpull()


def _tone_map(frame: av.VideoFrame) -> Graph:
    """Return filters to BT.709 that keep the mid-tones, where faces are, and roll off what is brighter."""
    graph = Graph()
    source = {"video_size": f"{frame.width}x{frame.height}", "pix_fmt": frame.format.name, "time_base": "1"}
    filters = [graph.add("buffer", **source, colorspace=str(frame.colorspace), range=str(frame.color_range))]
    if frame.color_trc in _HDR_LEVELS:
        unit = 2 ** (frame.format.components[0].bits - 8)
        black, span = (0, 255) if frame.color_range == ColorRange.JPEG else (16, 219)
        knee, white = (unit * (black + span * level) for level in _HDR_LEVELS[frame.color_trc])
        curve = f"if(lt(val,{knee}),val,{white}-{white - knee}*exp(({knee}-val)/{white - knee}))"
        filters.append(graph.add("lutyuv", y=curve))
    filters.append(
        graph.add("scale", out_transfer="bt709", out_primaries="bt709", intent="relative_colorimetric")
    )
    graph.link_nodes(*filters, graph.add("format", "bgr24"), graph.add("buffersink")).configure()
    return graph


def _oriented(image: np.ndarray, matrix: bytes) -> np.ndarray:
    """Apply a display matrix, which shows pixel (x, y) at (a x + c y, b x + d y), to a quarter turn."""
    a, b, _, c, d, *_ = np.frombuffer(matrix, np.int32).tolist()
    if abs(b) > abs(a):
        image, a, d = cv2.transpose(image), c, b
    if a < 0:
        image = cv2.flip(image, 1)
    return cv2.flip(image, 0) if d < 0 else image
