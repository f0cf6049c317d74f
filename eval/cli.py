"""The ``skappear-eval`` command: Hydra's configuration in, a table and a report out."""

import argparse
import os
import sys
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import hydra
from hydra.core.hydra_config import HydraConfig
from hydra.errors import HydraException, InstantiationException
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from ._help import describe_methods

if TYPE_CHECKING:
    from ._results import Results


class IncompleteError(Exception):
    """The evaluation ended, but part of it failed."""


_USER_ERRORS = (
    IncompleteError,
    HydraException,
    OmegaConfBaseException,
    ImportError,
    OSError,
    TypeError,
    ValueError,
)


def main() -> None:
    """Run the command, and exit with one line and a non-zero status if anything fails."""
    if sys.version_info[:2] == (3, 14):
        # Only this release checks help strings when they are added, and one of Hydra's is lazy.
        argparse.ArgumentParser._check_help = lambda *_: None  # type: ignore[attr-defined]
    # Hydra then leaves errors to us, and a sweep still finishes its other jobs first.
    os.environ["HYDRA_FULL_ERROR"] = "1"
    OmegaConf.register_new_resolver("methods_by_task", describe_methods, replace=True)
    try:
        _run_jobs()
    except _USER_ERRORS as error:
        sys.exit(f"Error: {error}")
    except KeyboardInterrupt:
        print("Interrupted. The same command resumes.", file=sys.stderr)
        sys.exit(130)


def _run_jobs() -> None:
    """Run the one job, or all of a sweep's and then their table, even if some failed."""
    sweep = None

    @hydra.main(config_path="pkg://skappear.conf", config_name="config", version_base="1.3")
    def run_job(config: DictConfig) -> None:
        from ._sweep import Sweep

        nonlocal sweep
        results, state = _run(config), HydraConfig.get()
        if results is None:
            return
        if state.mode == RunMode.MULTIRUN:
            sweep = sweep or Sweep(Path(state.sweep.dir))
            sweep.add(list(state.overrides.task), results)
        if results.failures:
            raise IncompleteError(f"{len(results.failures)} failed; the report has the tracebacks.")

    try:
        run_job()
    finally:
        if sweep:
            sweep.report()


def _run(config: DictConfig) -> "Results | None":
    # Imported here so that --help is quick.
    from . import evaluate, print_tables, write_report

    # Workers have neither Hydra's state nor its resolvers, so they get plain containers.
    settings: Any = OmegaConf.to_container(config, resolve=True, throw_on_missing=True)
    runtime = HydraConfig.get().runtime
    title = f"{runtime.choices['task']} on {runtime.choices['dataset']}"
    folders = [source.path for source in runtime.config_sources if source.provider == "command-line"]
    # A user's own module may lie where they run the command, or in their --config-dir.
    sys.path += [folder for folder in (runtime.cwd, *folders) if folder not in sys.path]

    if settings.get("experiment"):
        with _build(settings["parallel"]):
            report = _build(settings["experiment"]).run(Path(runtime.output_dir))
        print(f"Report: {report or runtime.output_dir}")
        return None

    methods = {name: partial(_build, recipe) for name, recipe in _named(settings["method"], runtime).items()}
    only = settings["only"] or []
    task = _build(settings["task"])
    with _build(settings["parallel"]):
        results = evaluate(
            task,
            _build(settings["dataset"]) if settings.get("dataset") else task.generate(),
            methods,
            only=[str(name) for name in (only if isinstance(only, list) else [only])],
            seeds=settings["seeds"],
            raw=settings["raw"],
            resume=settings["resume"],
            progress=True,
        )
        print_tables(results, title, details=settings["details"])
        print(f"Report: {write_report(results, runtime.output_dir, title, settings)}")
    return results


def _named(methods: dict[str, Any], runtime: Any) -> dict[str, Any]:
    """Return recipes by name. A file chosen alone may be a bare recipe, but in a list two would merge."""
    if "_target_" in methods and "method" in runtime.choices:
        return {runtime.choices["method"]: methods}
    if not all(isinstance(recipe, dict) and "_target_" in recipe for recipe in methods.values()):
        raise ValueError(
            "Each method in a list needs a name of its own, as in 'mine: {_target_: my.Tracker}'."
        )
    return methods


def _build(recipe: dict[str, Any]) -> Any:
    try:
        return hydra.utils.instantiate(recipe, _convert_="all")
    except InstantiationException as error:
        # The cause is what tells the user what to do.
        raise error.__cause__ or error from None
