"""A command over its sources: one, or several videos in parallel, each with its own outputs."""

import os
import threading
import warnings
from collections import Counter
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from .._addresses import is_address
from ._common import say
from ._options import Run
from ._run import NAME, Job, Settings, for_video, paths_of, places, run_one

# What an output is called in a folder.
_IN_FOLDER = {
    "output": "{name}.csv",
    "timeline": "{name}-timeline.csv",
    "crossings": "{name}-crossings.csv",
    "video": "{name}-annotated.mp4",
    "summary": "{name}.html",
    "crops": "{name}",
}
# The threads of a Dask worker would catch each other's warnings.
_one_video_at_a_time = threading.Lock()


def run_all(sources: list[str], run: Run, job: Job) -> None:
    """Do `job` on every source. Of several videos, one that fails is reported and the rest go on."""
    places(run)
    videos = list_sources(sources)
    if videos is None and run.dask is None:
        name = Path(sources[0]).stem if not is_address(sources[0]) else "stream"
        say(run_one(sources if len(sources) > 1 else sources[0], for_video(run, name), for_video(job, name)))
        return
    videos = videos or _files(sources)
    run = _in_folders(run)
    if missing := [
        key for key in job.own_inputs if key in paths_of(job) and NAME not in str(getattr(job, key))
    ]:
        raise ValueError(
            f'Each video needs its own --{missing[0]}: put {NAME} in the path, as in "boxes/{NAME}.txt".'
        )
    work = [
        (video, _absolute(for_video(run, name)), _absolute(for_video(job, name)))
        for video, name in zip(videos, _unique_names(videos), strict=True)
    ]
    _prepare_outputs([path for _, own, _ in work for path in paths_of(own).values()])
    if n_failed := _run_in_parallel(work, run):
        raise ValueError(f"{n_failed} of {len(videos)} videos failed.")


def list_sources(sources: list[str]) -> list[Path] | None:
    """Return the videos that `sources` name, or None if they are one video, or images that go together."""
    from ..io import IMAGE_SUFFIXES

    if all(Path(source).suffix.lower() in IMAGE_SUFFIXES for source in sources):
        return None
    if len(sources) == 1:
        return (_videos_in(Path(sources[0])) or None) if sources[0] else None
    videos = [video for path in _files(sources) for video in _videos_in(path) or [path]]
    return list({video.absolute(): video for video in videos}.values())


def _videos_in(folder: Path) -> list[Path]:
    """Return the videos in a folder that is not one of frames or photos, but for those that we annotated."""
    from ..io import VIDEO_SUFFIXES, is_annotated, list_photos

    if not folder.is_dir():
        return []
    with suppress(ValueError):
        list_photos(folder)
        return []
    videos = (path for path in sorted(folder.glob("[!.]*")) if path.suffix.lower() in VIDEO_SUFFIXES)
    return [path for path in videos if not is_annotated(path)]


def _files(sources: list[str]) -> list[Path]:
    for source in sources:
        if source == "-" or is_address(source) or (source.isdecimal() and not Path(source).exists()):
            raise ValueError(f"Only files and folders run side by side; give {source} a command of its own.")
    return [Path(source) for source in sources]


def _in_folders(run: Run) -> Run:
    """Return `run` with ``{name}`` in every output."""
    if run.show:
        raise ValueError("--show goes with one video.")
    outputs: dict[str, Any] = paths_of(run)
    if not (outputs or run.line or run.zone):
        raise ValueError("Several videos need a place for their results, such as --output FOLDER.")
    for key, path in outputs.items():
        if NAME in str(path):
            continue
        if str(path) == "-" or (path.suffix and not path.is_dir()):
            raise ValueError(
                f"With several videos, --{key} is a folder or has {NAME} in it, as in "
                f'"out/{_IN_FOLDER[key]}"; got {path}.'
            )
        outputs[key] = path / ("{name}.txt" if (key, run.format) == ("output", "mot") else _IN_FOLDER[key])
    return replace(run, **outputs)


def _unique_names(videos: list[Path]) -> list[str]:
    """Return each video's stem, or where that is shared, its path from the folder that holds them all."""
    paths = [Path(os.path.abspath(video)) for video in videos]  # noqa: PTH100  (resolve would follow links)
    n_uses = Counter(path.stem.casefold() for path in paths)
    shared = [path for path in paths if n_uses[path.stem.casefold()] > 1]
    root = os.path.commonpath([path.parent for path in shared] or [Path()])
    return [
        "-".join(path.relative_to(root).parts).replace(".", "-") if path in shared else path.stem
        for path in paths
    ]


def _absolute(settings: Settings) -> Settings:
    """A cluster's workers have working folders of their own."""
    paths: dict[str, Any] = {key: path.absolute() for key, path in paths_of(settings).items()}
    return replace(settings, **paths)


def _prepare_outputs(outputs: list[Path]) -> None:
    for path, n_uses in Counter(str(path).casefold() for path in outputs).items():
        if n_uses > 1:
            raise ValueError(f"Two outputs would both be {path}; give each its own name.")
    for folder in {path.parent for path in outputs}:
        folder.mkdir(parents=True, exist_ok=True)


def _run_in_parallel(work: list[tuple[Path, Run, Job]], run: Run) -> int:
    """Report each video as it ends, and return how many failed."""
    from concurrent.futures import BrokenExecutor

    from joblib import Parallel, cpu_count, delayed, parallel_config

    from .._cluster import dask_cluster

    # With the largest first, no worker is left with a long video at the end.
    work = sorted(work, key=lambda each: -each[0].stat().st_size if each[0].is_file() else 0)
    n_failed, n_jobs = 0, min(run.jobs or cpu_count(), len(work))
    with ExitStack() as workers:
        try:
            local = parallel_config("loky", n_jobs=n_jobs, inner_max_num_threads=1)
            workers.enter_context(local)
            if run.dask:
                workers.enter_context(dask_cluster(run.dask))
            parallel = Parallel(batch_size=1, return_as="generator_unordered")
            calls = (delayed(_attempt)(str(video), video.absolute(), *settings) for video, *settings in work)
            for done, (name, has_failed, messages) in enumerate(parallel(calls), 1):
                n_failed += has_failed
                for message in messages:
                    say(f"[{done}/{len(work)}] {name}: {message}")
        except ImportError as error:
            raise ValueError(error) from None
        except BrokenExecutor:
            raise OSError("A worker was killed, perhaps for want of memory; try fewer --jobs.") from None
    return n_failed


def _attempt(name: str, video: Path, run: Run, job: Job) -> tuple[str, bool, list[str]]:
    """Return `name`, whether the job failed, and what there is to say."""
    import cv2

    with _one_video_at_a_time, warnings.catch_warnings(record=True) as caught, ExitStack() as settings:
        settings.callback(cv2.setNumThreads, cv2.getNumThreads())
        cv2.setNumThreads(1)
        try:
            outcome, has_failed = run_one(str(video), run, job, is_alone=False), False
        except Exception as error:
            cause = str(error) if isinstance(error, OSError | ValueError) else repr(error)
            outcome, has_failed = " ".join([f"Error: {cause}", *getattr(error, "__notes__", [])]), True
    return name, has_failed, [*(f"Warning: {warning.message}" for warning in caught), outcome]
