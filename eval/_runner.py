"""Run every method on every case: in parallel, resumably, and on past a failure."""

import copy
import logging
import os
import re
import threading
import traceback
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from joblib import Parallel, delayed
from rich.console import Console
from rich.progress import track
from threadpoolctl import threadpool_limits

from skappear.io import ModelFileError, read_archive, write_archive
from skappear.networks import MissingWeightsError, MissingWeightsWarning

from ._fingerprint import code_fingerprint, fingerprint
from ._results import Failure, Results
from ._task import Case, MakeMethod, Raw, Run, Task, tell

log = logging.getLogger(__name__)

# The methods that this process has warmed up.
_warm: set[str] = set()
# The threads of a Dask worker would share the seeds, and disturb each other's timings.
_one_job_at_a_time = threading.RLock()


@dataclass(frozen=True)
class _Job:
    method: str
    make: MakeMethod
    case: Case
    seed: int | None
    method_key: str
    file_name: str


def evaluate(
    task: Task,
    dataset: Mapping[str, Any],
    methods: Mapping[str, Any],
    *,
    only: Sequence[str] | None = None,
    seeds: int | Sequence[int] | None = None,
    raw: str | os.PathLike[str] | None = None,
    resume: bool = True,
    progress: bool = False,
) -> Results:
    """Run and score `methods` on `dataset`, with the workers of the active `joblib.parallel_config`.

    Parameters
    ----------
    task : the protocol.
    dataset : entries by name, as the loaders in `skappear.datasets` return them.
    methods : by name, objects that are copied for each case, or functions of no argument that make one.
    only : the names of the entries to run; all by default.
    seeds : repeat every run with these seeds, or with this many from 0. A seed replaces each `random_state`
        of the method. By default there is one run, and the method keeps its own.
    raw : a folder in which to save each run's output.
    resume : whether to reuse outputs in `raw` that the same settings, data and code produced.
    progress : whether to show a progress bar.

    Returns
    -------
    Results
        An entry, method or run that fails is recorded in its `failures`, and the others finish.

    Raises
    ------
    MissingWeightsError
        If a method cannot have its network. It would otherwise be scored without it, under the same name.

    Examples
    --------
    >>> from skappear import ManifoldTracker
    >>> from skappear.datasets import Clip, Footage, make_moving_target
    >>> from skappear.eval.tasks import Tracking
    >>> scene = make_moving_target(20)
    >>> clips = {"square": Clip(Footage.of_array(scene.frames, 25), scene.boxes, "object")}
    >>> results = evaluate(Tracking(), clips, {"ours": ManifoldTracker(verifier=None)})
    >>> results.summary["ours"]["AUC"] > 0.7
    True
    """
    if unknown := [name for name in only or () if name not in dataset]:
        raise ValueError(f"The data set has no {', '.join(unknown)}. It has {', '.join(dataset)}.")
    repeats = [None] if seeds is None else list(range(seeds) if isinstance(seeds, int) else seeds)
    if not repeats or len(set(repeats)) < len(repeats):
        raise ValueError(f"seeds is a count of 1 or more, or a list of different seeds; got {seeds}.")
    failures: list[Failure] = []
    cases: list[Case] = []
    for name in only or dataset:
        with _recording(failures, case=name):
            cases += _cases(task, name, dataset[name])
    if not cases and not failures:
        raise ValueError(f"The data set holds no case for {type(task).__name__}.")
    makers, parameters = {}, {}
    for name, method in methods.items():
        with _recording(failures, method=name):
            make = _as_maker(method)
            parameters[name] = _parameters(make())
            makers[name] = make, fingerprint(make)

    jobs = _plan(task, cases, makers, repeats)
    outputs = _outputs(task, jobs, None if raw is None else Path(raw), resume)
    runs = {}
    console = Console(stderr=True)
    for index, output in track(outputs, "Running", len(jobs), console=console, disable=not progress):
        job = jobs[index]
        if isinstance(output, Failure):
            _record(failures, output)
            continue
        with _recording(failures, job.method, job.case.name):
            runs[index] = Run(job.method, job.case, output, task.score(job.case, output), job.seed)
    failures.sort(key=lambda failure: (failure.method, failure.case))
    return Results(task, [runs[index] for index in sorted(runs)], failures, len(cases), parameters)


def _cases(task: Task, name: str, entry: Any) -> list[Case]:
    if isinstance(entry, Exception):
        raise entry
    if not isinstance(entry, task.takes):
        raise TypeError(f"{type(task).__name__} does not run on a {type(entry).__name__}.")
    return list(task.cases(name, entry))


def _as_maker(method: Any) -> MakeMethod:
    is_instance = not isinstance(method, type) and (hasattr(method, "fit") or not callable(method))
    return partial(copy.deepcopy, method) if is_instance else method


def _parameters(method: Any) -> dict[str, Any]:
    return method.get_params() if hasattr(method, "get_params") else {}


def _seeded(make: MakeMethod, seed: int) -> Any:
    method = tell(make(), random_state=seed)
    if of_parts := [name for name in _parameters(method) if name.endswith("__random_state")]:
        method.set_params(**dict.fromkeys(of_parts, seed))
    return method


def _plan(
    task: Task, cases: list[Case], makers: Mapping[str, tuple[MakeMethod, str]], seeds: Sequence[int | None]
) -> list[_Job]:
    code, case_keys = code_fingerprint(), [fingerprint(case) for case in cases]
    jobs = []
    for method, (make, settings_key) in makers.items():
        method_key = code + fingerprint(task) + settings_key
        for seed, (case, case_key) in product(seeds, zip(cases, case_keys, strict=True)):
            label = re.sub(r"[^\w-]+", "_", f"{method}-{case.name}")[:50]
            file_name = f"{label}-{fingerprint((method_key + case_key, seed))[:20]}.npz"
            seeded = make if seed is None else partial(_seeded, make, seed)
            jobs.append(_Job(method, seeded, case, seed, method_key, file_name))
    return jobs


def _outputs(
    task: Task, jobs: list[_Job], folder: Path | None, resume: bool
) -> Iterator[tuple[int, Raw | Failure]]:
    """Yield each job's index and output: the saved ones, then the rest as they finish and are saved."""
    waiting = []
    for index, job in enumerate(jobs):
        if folder and resume and (saved := _read(folder / job.file_name)) is not None:
            yield index, saved
        else:
            waiting.append(index)
    log.info("%d runs to do, %d reused.", len(waiting), len(jobs) - len(waiting))
    if folder:
        folder.mkdir(parents=True, exist_ok=True)
    waiting.sort(key=lambda index: -jobs[index].case.size)
    parallel = Parallel(batch_size=1, return_as="generator_unordered", max_nbytes=None)
    for index, output in parallel(delayed(_execute)(task, jobs[index], index) for index in waiting):
        if folder and not isinstance(output, Failure):
            job = jobs[index]
            write_archive(folder / job.file_name, {"method": job.method, "case": job.case.name}, output)
        yield index, output


def _read(path: Path) -> Raw | None:
    try:
        return read_archive(path)[1]
    except (FileNotFoundError, ModelFileError):
        return None


def _execute(task: Task, job: _Job, index: int) -> tuple[int, Raw | Failure]:
    """Run one job. A worker's log reaches nobody, so an error comes back as a value."""
    with _one_job_at_a_time:
        if job.method_key not in _warm:
            try:
                isolated(task.warm_up, job.make)
            except MissingWeightsError:
                raise
            except Exception:
                # A method need not work on generated scenes, and a fault that matters recurs below.
                log.debug("%s failed to warm up.", job.method, exc_info=True)
            _warm.add(job.method_key)
        try:
            return index, isolated(task.run, job.make, job.case, seed=job.seed or 0)
        except MissingWeightsError:
            raise
        except Exception as error:
            return index, _describe(error, job.method, job.case.name)


def isolated(call: Callable[..., Any], *arguments: Any, seed: int = 0) -> Any:
    """Call on one thread and from one seed, so that neither the worker nor earlier jobs matter.

    A method that would go on without its network raises `MissingWeightsError` instead.

    Parameters
    ----------
    call : callable
    *arguments
    seed : int, default=0
        For NumPy's and OpenCV's global generators.

    Returns
    -------
    object
        What ``call(*arguments)`` returns.
    """
    # An estimator whose random_state is None draws from NumPy's global generator.
    threads, state = cv2.getNumThreads(), np.random.get_state()  # noqa: NPY002
    cv2.setNumThreads(1)
    cv2.setRNGSeed(seed)
    np.random.seed(seed)  # noqa: NPY002
    try:
        with threadpool_limits(1), warnings.catch_warnings(action="error", category=MissingWeightsWarning):
            return call(*arguments)
    except MissingWeightsWarning as warning:
        raise MissingWeightsError(
            "A method's network is missing, and an evaluation does not go on without it. Run "
            "`skappear models`, set SKAPPEAR_MODELS to the folder of weights, or choose a method with no "
            f"network (verifier=null, detector=motion). The method said: {warning}"
        ) from warning
    finally:
        cv2.setNumThreads(threads)
        np.random.set_state(state)  # noqa: NPY002


@contextmanager
def _recording(failures: list[Failure], method: str = "", case: str = "") -> Iterator[None]:
    try:
        yield
    except Exception as error:
        _record(failures, _describe(error, method, case))


def _describe(error: Exception, method: str, case: str) -> Failure:
    return Failure(method, case, f"{type(error).__name__}: {error}", traceback.format_exc())


def _record(failures: list[Failure], failure: Failure) -> None:
    log.error("%s", failure)
    failures.append(failure)
