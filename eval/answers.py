"""Measure the answers of `Tracks`: ``python -m skappear.eval.answers lines|names|scale``.

lines  Crossings of a grid of lines on PETS, from pixels alone, against those of the true boxes.
names  Frames named rightly and wrongly on the head turns, before and after refinement.
scale  The CPU time and peak memory of reading and refining generated results for 50 people.
"""

import argparse
import itertools
import tempfile
import time
from collections import Counter
from pathlib import Path

import numpy as np

# The estimators load on first use, so that they are no part of the memory that is measured.
import skappear
from skappear import Tracks, datasets
from skappear.datasets._catalogue import locate

_LINES_EACH_WAY = 5
_N_ENROLLED, _FRONTAL_FRAME = 10, 46
_N_PEOPLE, _FRAME_RATE = 50, 25
# Everyone is hidden for the last 20 of each 500 frames, and comes back under a new id.
_TRACK_FRAMES, _HIDDEN_FRAMES = 500, 20


def lines() -> None:
    crowd = datasets.load_mot(detections=None)["PETS09-S2L1"]
    rate, (height, width) = crowd.footage.frame_rate, next(iter(crowd.footage)).shape[:2]
    tracker = skappear.MultiTargetTracker(detector="people", frame_rate=rate)
    tracker.set_params(association="default" if crowd.fold is None else f"fold-{crowd.fold}")
    causal = Tracks.collect(map(tracker.update, crowd.footage), rate)
    shares = np.arange(1, _LINES_EACH_WAY + 1) / (_LINES_EACH_WAY + 1)
    grid = [(x, 0, x, height) for x in width * shares] + [(0, y, width, y) for y in height * shares]
    true = None
    for name, tracks in (
        ("true", Tracks.from_rows(crowd.truth, rate)),
        ("causal", causal),
        ("refined", causal.refine(fold=crowd.fold)),
    ):
        counts = np.array([len(tracks.crossings(line)) for line in grid])
        true = counts if true is None else true
        error = np.abs(counts - true).sum() / true.sum()
        print(f"{name:8}{counts}, {counts.sum()} in all; the lines' errors sum to {error:.1%}")


def names() -> None:
    clips, faces = datasets.load_otb(locate(None, "faces/pointing04-clips")), skappear.FaceIdentifier()
    for number in range(_N_ENROLLED):
        faces.enroll(
            f"person{number:02}", clips[f"person{number:02}-0"].footage[_FRONTAL_FRAME : _FRONTAL_FRAME + 1]
        )
    counts = {"causal": Counter[str](), "refined": Counter[str]()}
    for name in (name for name in clips if name.endswith("-1")):
        footage, person = clips[name].footage, name.partition("-")[0]
        faces.set_params(frame_rate=footage.frame_rate).reset()
        causal = Tracks.collect(map(faces.update, footage), footage.frame_rate)
        for count, tracks in zip(counts.values(), (causal, causal.refine()), strict=True):
            group, given = "enrolled" if person in faces.names else "strangers", tracks.columns["name"]
            count[group] += len(footage)
            count["right"] += len(set(tracks.frame[given == person]))
            count[f"wrong {group}"] += len(set(tracks.frame[np.isin(given, faces.names) & (given != person)]))
    for name, n in counts.items():
        right, wrong = n["right"] / n["enrolled"], n["wrong enrolled"] / n["enrolled"]
        strangers = n["wrong strangers"] / n["strangers"]
        print(f"{name:8}right {right:.1%}, wrong {wrong:.1%}, strangers named {strangers:.1%}")


def scale(minutes: float) -> None:
    import resource

    with tempfile.TemporaryDirectory() as folder:
        _write_walkers(path := Path(folder, "tracks.csv"), round(60 * minutes * _FRAME_RATE))
        began = time.process_time()
        tracks = Tracks.read(path)
    read = time.process_time()
    refined = tracks.refine()
    seconds, peak = time.process_time() - read, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    print(f"Read {tracks} in {read - began:.1f} s; refined to {refined} in {seconds:.1f} s.")
    print(f"The process's peak memory was {peak / 1000:.0f} MB, if this is Linux.")


def _write_walkers(path: Path, n_frames: int) -> None:
    rng = np.random.default_rng(0)
    phases, offsets = rng.uniform(0, 2 * np.pi, (_N_PEOPLE, 2)), rng.integers(_TRACK_FRAMES, size=_N_PEOPLE)
    with path.open("w", encoding="utf-8") as file:
        file.write("frame,time,id,x,y,w,h,status,confidence\n")
        for n in range(n_frames):
            places = rng.normal((900, 450) + np.sin(n / np.array([300, 470]) + phases) * (800, 400)).tolist()
            laps, ages = np.divmod(n + offsets, _TRACK_FRAMES)
            for person, lap, age, (x, y) in zip(itertools.count(1), laps.tolist(), ages.tolist(), places):
                status = "visible" if age < _TRACK_FRAMES - _HIDDEN_FRAMES else "occluded"
                id = lap * _N_PEOPLE + person
                file.write(f"{n},{n / _FRAME_RATE:.4f},{id},{x:.2f},{y:.2f},40,100,{status},0.9\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("measure", choices=("lines", "names", "scale"))
    parser.add_argument("--minutes", type=float, default=60, help="the length of the results for scale")
    arguments = parser.parse_args()
    {"lines": lines, "names": names, "scale": lambda: scale(arguments.minutes)}[arguments.measure]()


if __name__ == "__main__":
    main()
