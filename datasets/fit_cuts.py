"""Choose the two thresholds of `skappear.tracking._cuts` on half of the footage, and report on the rest.

    python datasets/fit_cuts.py FOLDER... [--same-room FOLDER]

Every video or folder of JPEG frames below the folders must be a single shot. They are spliced, dissolved,
darkened, flashed and so on. Each threshold is the keenest of its list that finds no cut in unedited footage,
in the dark and at a third of the frame rate too; that for dissolves then takes one step back, since it is
tried over many lengths. With PySceneDetect installed, it is reported alongside.
"""

import argparse
import importlib.util
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path

import cv2
import numpy as np

from skappear.io import read_video
from skappear.tracking import _cuts
from skappear.tracking._flow import FLOW_SIZE
from skappear.tracking._scene import THUMBNAIL, Camera

HARD_CUTS, DISSOLVES = (0.5, 0.45, 0.4, 0.35, 0.3), (0.012, 0.014, 0.016, 0.018, 0.02, 0.023, 0.026, 0.03)
CHANGES = ("cut", "dark cut", "dissolve", "dark dissolve", "fade", "dark fade")
NO_CHANGES = ("flash", "blackout", "lamp", "monochrome", "passer-by", "whip pan", "refocus")
N_EDITS, LEAD_IN = 100, 20

Finder = Callable[[np.ndarray], list[int]]


def load(folder: Path) -> dict[Path, np.ndarray]:
    """Return the small frames of every clip below `folder`."""
    paths = {*folder.rglob("*.mp4"), *folder.rglob("*.avi"), *(file.parent for file in folder.rglob("*.jpg"))}
    return {
        path.relative_to(folder): np.array(
            [
                cv2.resize(cv2.resize(f, THUMBNAIL), FLOW_SIZE, interpolation=cv2.INTER_AREA)
                for f in read_video(path)
            ]
        )
        for path in sorted(paths)
    }


def find_cuts(frames: np.ndarray) -> list[int]:
    camera = Camera(25)
    # Doubled pixel by pixel, a small frame reaches the flow unchanged.
    return [i for i, f in enumerate(frames) if camera.see(cv2.resize(f, THUMBNAIL, interpolation=0)).cut]


def darken(frames: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return (
        0.12 * frames.astype(np.float32) + 3 + 0.7 * rng.standard_normal((*frames.shape[:3], 1), np.float32)
    )


def to_bytes(frames: np.ndarray) -> np.ndarray:
    return np.clip(frames + 0.5, 0, 255).astype(np.uint8)


def edit(kind: str, a: np.ndarray, b: np.ndarray, length: int, rng: np.random.Generator) -> np.ndarray:
    """Return clip `a`, with something happening after `LEAD_IN` frames; going to `b` takes `length`."""
    (width, height), t = FLOW_SIZE, np.arange(len(a), dtype=np.float32).reshape(-1, 1, 1, 1) - LEAD_IN
    share = np.clip((t + 1) / (length + 1), 0, 1)
    if "fade" in kind:
        return a * np.clip(1 - 2.2 * share, 0, 1) + b * np.clip(2.2 * share - 1.2, 0, 1)
    if kind == "flash":
        return np.where((t >= 0) & (t < rng.integers(1, 4)), a * rng.uniform(1.5, 5) + rng.uniform(0, 200), a)
    if kind == "blackout":
        return a * np.clip(abs(t - 2) / 4 - 0.2, 0, 1)
    if kind == "lamp":
        distances = np.hypot(*(np.indices((height, width)).T - rng.uniform(0, (height, width))).T)[..., None]
        return a * (0.25 + 0.9 * np.exp(-((distances / rng.uniform(17, 57)) ** 2)) * (t >= 0))
    if kind == "monochrome":
        return np.where(t >= 0, 255 * (a @ np.array([[0.1], [0.3], [0.6]]) / 255) ** 0.7, a)
    if kind == "refocus":
        blurs = 0.1 + rng.uniform(1, 4) * np.clip(1 - abs(t.ravel() + 5) / rng.uniform(3, 14), 0, 1)
        return np.array(
            [cv2.GaussianBlur(f, (0, 0), blur) for f, blur in zip(a, blurs.tolist(), strict=True)]
        )
    if kind == "passer-by":
        coat = cv2.GaussianBlur(cv2.resize(b[0], None, fx=3, fy=3)[height : 2 * height], (0, 0), 2)
        columns = np.arange(width) - (t[:, 0, 0] + 10) * rng.choice([6, 12, 20]) + 110
        covering = coat[:, np.clip(columns, 0, 110).astype(int)].swapaxes(0, 1) * rng.uniform(0.2, 1)
        return np.where(((columns >= 0) & (columns < 110))[:, None, :, None], covering, a)
    if kind == "whip pan":
        speeds = np.rint(rng.uniform(8, 26) * np.exp(-((t.ravel() / 2) ** 2))).astype(int)
        wide = (cv2.blur(np.hstack(pair), (max(v // 2, 1), 1)) for *pair, v in zip(a, b, speeds, strict=True))
        return np.array([f[:, x : x + width] for f, x in zip(wide, speeds.cumsum(), strict=True)])
    return a * (1 - share) + b * share


def edits(kind: str, clips: list[np.ndarray]) -> Iterator[tuple[np.ndarray, int]]:
    """Yield edited clips, each with the last frame at which its cut is in time."""
    rng = np.random.default_rng(0)
    for _ in range(N_EDITS):
        length = int(rng.choice([6, 12, 25, 50])) if "dissolve" in kind or "fade" in kind else 0
        n_frames, pieces = LEAD_IN + length + 10, []
        for clip in (clips[i] for i in rng.choice(len(clips), 2, replace=False)):
            if "held" in kind:
                clip = to_bytes(rng.choice(clip) + rng.normal(0, 0.7, (n_frames, *clip.shape[1:3], 1)))
            order = np.pad(np.arange(len(clip)), (0, max(n_frames - len(clip), 0)), mode="reflect")
            pieces.append(
                clip[order[rng.integers(len(order) - n_frames + 1) :][:n_frames]].astype(np.float32)
            )
        frames = edit(kind, pieces[0], pieces[1], length, rng)
        yield to_bytes(darken(frames, rng) if "dark" in kind else frames), LEAD_IN + length


def count_false(find: Finder, clips: list[np.ndarray]) -> list[int]:
    """Return the cuts found in `clips` as they are, in the dark, and at a third of their frame rate."""
    rng = np.random.default_rng(0)
    versions = (lambda clip: clip, lambda clip: to_bytes(darken(clip, rng)), lambda clip: clip[::3])
    return [sum(len(find(version(clip))) for clip in clips) for version in versions]


def choose(name: str, values: tuple[float, ...], clips: list[np.ndarray], steps_back: int) -> None:
    """Set a threshold to the first of `values` that cuts none of `clips`, or to one so many steps after."""
    for value, cautious in zip(values, values[steps_back:], strict=False):
        setattr(_cuts, name, value)
        is_clean = not any(count_false(find_cuts, clips))
        setattr(_cuts, name, cautious)
        if is_clean:
            break
    print(f"{name} = {cautious}")


def report(find: Finder, kinds: tuple[str, ...], clips: list[np.ndarray]) -> None:
    for kind in kinds:
        found = [(find(frames), last) for frames, last in edits(kind, clips)]
        once = sum(len(cuts) == 1 and LEAD_IN <= cuts[0] <= last for cuts, last in found)
        shares = [(cuts[0] + 1 - LEAD_IN) / (last + 1 - LEAD_IN) for cuts, last in found if cuts]
        when = f"; median {np.median(shares):.0%} of the way" if shares and found[0][1] > LEAD_IN else ""
        print(f"  {kind}: a cut in {len(shares)} of {N_EDITS}; once and in time {once}{when}")


def find_by_scenedetect(frames: np.ndarray) -> list[int]:
    from scenedetect import AdaptiveDetector, FrameTimecode

    # It looks two frames ahead, which a tracker cannot.
    detector = AdaptiveDetector(min_scene_len=2)
    return [
        int(cut) for i, f in enumerate(frames) for cut in detector.process_frame(FrameTimecode(i, 25.0), f)
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--same-room", type=Path, help="clips of different people before one background")
    arguments = parser.parse_args()
    fitting: list[np.ndarray] = []
    testing: list[np.ndarray] = []
    for folder in arguments.folders:
        for path, clip in load(folder).items():
            # Clips in one folder, such as those of one interview, stay together.
            place = path.parent if path.parent.parts else path
            (testing if zlib.crc32(place.as_posix().encode()) % 2 else fitting).append(clip)

    _cuts.DISSOLVE = np.inf
    choose("HARD_CUT", HARD_CUTS, fitting, steps_back=0)
    choose("DISSOLVE", DISSOLVES, fitting, steps_back=1)

    finders = [find_cuts, find_by_scenedetect] if importlib.util.find_spec("scenedetect") else [find_cuts]
    room = list(load(arguments.same_room).values()) if arguments.same_room else []
    for find in finders:
        print(f"{find.__name__}, on {len(testing)} other clips of {sum(map(len, testing))} frames")
        print("  false cuts as filmed, in the dark, and at a third of the rate:", count_false(find, testing))
        report(find, CHANGES + NO_CHANGES, testing)
        if room:
            ways = ("", ", dissolve", ", held still", ", held still, dissolve")
            report(find, tuple(f"same room{way}" for way in ways), room)


if __name__ == "__main__":
    main()
