"""Which results are reported: those in a region, of tracks that last."""

from collections import Counter, deque
from collections.abc import Iterable, Iterator

from ..geometry import Box
from ..io import Result, split_result


def within(region: Box, results: Iterable[Result]) -> list[Result]:
    """Return the results whose box has its centre in `region`."""
    left, top, width, height = region

    def is_inside(box: Box) -> bool:
        return 0 <= box[0] + box[2] / 2 - left < width and 0 <= box[1] + box[3] / 2 - top < height

    return [result for result in results if is_inside(split_result(result)[0].box)]


class Probation:
    """Holds each frame's results until every track in it has been visible for `n_frames`, or has ended."""

    def __init__(self, n_frames: int) -> None:
        self._n_frames = n_frames
        self._seen = Counter[int]()
        self._waiting = deque[tuple[int, float, list[Result]]]()
        self._undecided = set[int]()

    def add(self, number: int, time: float, results: list[Result]) -> None:
        tracks = [split_result(result)[0] for result in results]
        self._seen.update(track.id for track in tracks if track.status == "visible")
        self._undecided = {
            each.id for each in tracks if each.status != "lost" and not self.has_passed(each.id)
        }
        self._waiting.append((number, time, results))

    @property
    def n_passed(self) -> int:
        return sum(map(self.has_passed, self._seen))

    @property
    def has_seen_any(self) -> bool:
        return bool(self._seen)

    def has_passed(self, track_id: int) -> bool:
        return self._seen[track_id] >= self._n_frames

    def passed(self, results: list[Result]) -> list[Result]:
        return [result for result in results if self.has_passed(split_result(result)[0].id)]

    def release(self, *, is_last: bool = False) -> Iterator[tuple[int, float, list[Result]]]:
        """Yield, in order, the number, time and lasting results of each frame that is settled."""
        while self._waiting:
            number, time, results = self._waiting[0]
            if not is_last and any(split_result(result)[0].id in self._undecided for result in results):
                return
            self._waiting.popleft()
            yield number, time, self.passed(results)
