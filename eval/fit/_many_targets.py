"""What the ordinary tracklets' half of an association is fitted on."""

import atexit
import tempfile
import zlib
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from skappear.datasets import Crowd, Footage
from skappear.detection import PEOPLE_AND_MOVERS, Detections, ObjectDetector
from skappear.detection._objects import people_detector

from ..tasks import Gathering, ManyPeople
from ._episodes import Episode
from ._fitting import Plan, Step

Crowds = Mapping[str, Crowd]
# Seven take eight runs. The rest of the ordinary tracklets' settings keep their defaults.
MANY_STEPS = {
    "detection_odds": Step(0.5),
    "reunion_odds": Step(0.4),
    "carry_odds": Step(0.4),
    "hidden_cover": Step(0.04),
    "speed_drift": Step(1.5, True),
    "close_call": Step(1.0),
    "duplicate_overlap": Step(1.25, True),
}


def many_targets_plan(given: Mapping[int, Crowds], pixels: Crowds | None = None) -> Plan:
    """Return episodes of crowds whose detections are `given` every so many frames, and of `pixels` alone.

    Each is played forwards and backwards. Crowds of one name must show the same frames, which are decoded
    once. The search leaves out sparse detections, to save time.
    """
    named = {name: crowd for crowds in (*given.values(), pixels or {}) for name, crowd in crowds.items()}
    footage = {name: _decoded(crowd.footage) for name, crowd in named.items()}

    def both_ways(name: str, crowd: Crowd) -> list[Gathering]:
        crowd = replace(crowd, footage=footage[name])
        return [Gathering(name, crowd), Gathering(name, _reversed(crowd))]

    episodes = []
    for name, crowd in (pixels or {}).items():
        parameters = {"detector": _Replay().learn(footage[name])}
        episodes += [Episode("pixels", ManyPeople(), case, parameters) for case in both_ways(name, crowd)]
    for every, crowds in given.items():
        task = ManyPeople(detect_every=every)
        cases = [case for name, crowd in crowds.items() for case in both_ways(name, crowd)]
        episodes += [Episode(f"every {every}", task, case, is_searched=every == 1) for case in cases]
        episodes += [Episode("generated", task, case) for case in task.all_cases(task.generate())]
    groups = {each.group for each in episodes} - {"generated"}
    return Plan(
        episodes, MANY_STEPS, dict.fromkeys(groups, lambda s: s["HOTA"] + s["IDF1"] - s["switches"] / 2)
    )


def _reversed(crowd: Crowd) -> Crowd:
    truth = crowd.truth.copy()
    truth[:, 0] = len(crowd.footage) - 1 - truth[:, 0]
    detections = crowd.detections and crowd.detections[::-1]
    return replace(crowd, footage=crowd.footage[::-1], truth=truth, detections=detections)


def _decoded(footage: Footage) -> Footage:
    """Keep the frames in a temporary file, which workers share: decoding takes longer than tracking."""
    folder = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
    atexit.register(folder.cleanup)
    shape = len(footage), *next(iter(footage)).shape
    frames = np.memmap(Path(folder.name, "frames"), np.uint8, "w+", shape=shape)
    for index, frame in enumerate(footage):
        frames[index] = frame
    return Footage.of_array(frames, footage.frame_rate)


class _Replay(ObjectDetector):
    """YOLOX's detections in `frames`, found once for all the rounds."""

    def learn(self, frames: Iterable[np.ndarray]) -> "_Replay":
        detector = people_detector().set_params(classes=PEOPLE_AND_MOVERS)
        self._found = {_key(frame): detector(frame) for frame in frames}
        return self

    def __call__(self, frame: Any, region: Any = None) -> Detections:
        return self._found[_key(frame)]


def _key(frame: np.ndarray) -> int:
    return zlib.crc32(frame[::16, ::16].tobytes())
