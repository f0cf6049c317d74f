"""Damage that FFmpeg passes over without a word, so that only the bytes tell of it."""

import math
from collections.abc import Callable
from pathlib import Path

import av

# A packet that is not this many bytes after the end of the last was found by a search past damage.
_HEADER_SIZES = range(-8, 80)
_AVI_HEADER = 8
# A transport stream is cells of one of these sizes, each with this byte at one of these places.
_TS_CELLS, _TS_SYNC, _TS_SYNC_PLACES = (188, 192, 204), 0x47, (0, 4)
_MOST_INSPECTED = 2**22
_GIF_END = b"\0;"


def hole_finder(format: str, video: av.VideoStream, path: Path | None) -> Callable[[av.Packet], bool]:
    """Return a function that takes each packet in turn, and says whether a hole comes just before it."""
    if format.startswith(("matroska", "flv")):
        return _Blocks()
    if format == "avi":
        return _AviChunks(video)
    if format == "mpegts" and path is not None:
        return _Cells(video, path)
    return lambda _: False


def lacks_its_end(format: str, path: Path) -> bool:
    """Whether a file that states no length stops other than as its format does."""
    if format not in ("mpegts", "gif"):
        return False
    longest = max(_TS_CELLS)
    tail = _read(path, max(path.stat().st_size - longest, 0), longest).rjust(longest)
    if format == "gif":
        return not tail.rstrip(b"\0\r\n").endswith(_GIF_END)
    return _TS_SYNC not in (tail[-min(_TS_CELLS)], tail[0])


class _Blocks:
    """Packets that lie end to end."""

    _start = _end = 0

    def __call__(self, packet: av.Packet) -> bool:
        start, size = packet.pos or 0, packet.size + sum(extra.data_size for extra in packet.iter_sidedata())
        # Packets of sound may share one block.
        is_new_block = start != self._start
        has_skipped = is_new_block and self._start > 0 and start - self._end not in _HEADER_SIZES
        self._start, self._end = start, size + (start if is_new_block else self._end)
        return has_skipped


class _AviChunks(_Blocks):
    """An AVI's times are a count of the packets read, so after a hole this sets them from its index."""

    def __init__(self, video: av.VideoStream) -> None:
        self._video, self._times = video, dict[int | None, int]()

    def __call__(self, packet: av.Packet) -> bool:
        has_skipped, counted = super().__call__(packet), packet.dts
        if has_skipped and not self._times:
            self._times = {entry.pos + _AVI_HEADER: entry.timestamp for entry in self._video.index_entries}
        packet.dts = self._times.get(packet.pos, counted)
        return has_skipped and packet.dts != counted


class _Cells:
    """A transport stream's own check misses one hole in sixteen, so its pauses are looked into."""

    def __init__(self, video: av.VideoStream, path: Path) -> None:
        self._video, self._path = video, path
        self._start, self._due = 0, math.inf

    def __call__(self, packet: av.Packet) -> bool:
        if packet.stream is not self._video or packet.dts is None:
            return False
        start, due = self._start, self._due
        self._start, self._due = packet.pos or 0, packet.dts + 1.5 * (packet.duration or 0)
        if packet.dts <= due or self._start <= start:
            return False
        data = _read(self._path, start, min(self._start - start + max(_TS_SYNC_PLACES) + 1, _MOST_INSPECTED))
        return all(set(data[place::size]) != {_TS_SYNC} for place in _TS_SYNC_PLACES for size in _TS_CELLS)


def _read(path: Path, start: int, size: int) -> bytes:
    with path.open("rb") as file:
        file.seek(start)
        return file.read(size)
