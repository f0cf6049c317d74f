"""``skappear-fit``."""

import logging
from pathlib import Path
from typing import Annotated, Literal

import typer

from skappear.datasets import load_mot, load_otb
from skappear.io import check_outputs, staged
from skappear.tracking import Association, Settings

from ._fitting import Associations, fit_association
from ._many_targets import MANY_STEPS, many_targets_plan
from ._models import unfitted
from ._one_target import ONE_STEPS, one_target_plan

# On a user's footage, the shipped weights give this share of each answer, which keeps a few clips from
# undoing what many taught.
_PRIOR = 0.5
# See `fit_association`. The mistakes of a naive tracker of one target are not those that a good one makes.
_SCHEDULES = {"one": "grfrrs", "many": "grrs"}

app = typer.Typer(add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False)
Jobs = Annotated[int, typer.Option(metavar="N", help="Worker processes; -1 is one for each core.")]


@app.command()
def own(
    output: Annotated[
        Path, typer.Argument(help="The JSON file to write, for association= or --association.")
    ],
    otb: Annotated[Path | None, typer.Option(help="Clips of one target each, in the OTB layout.")] = None,
    mot: Annotated[
        Path | None, typer.Option(help="Crowds with detections, in the MOTChallenge layout.")
    ] = None,
    detections: Annotated[str, typer.Option(help="The file in each crowd's det/.")] = "det.txt",
    verifier: Annotated[
        Literal["nanotrack", "none"], typer.Option(help="The one that you will use.")
    ] = "nanotrack",
    search: Annotated[bool, typer.Option(help="Search the settings too, which takes longer.")] = False,
    jobs: Jobs = -1,
) -> None:
    """Adapt the shipped association to your own annotated footage."""
    if otb is None and mot is None:
        raise ValueError("Name your footage with --otb, --mot or both.")
    if output.suffix.lower() != ".json":
        raise ValueError(f"The association is written as JSON, so {output} must end in .json.")
    check_outputs([output], inputs=[])
    plans = [one_target_plan(load_otb(otb), {}, [None if verifier == "none" else verifier])] if otb else []
    plans += [many_targets_plan(dict.fromkeys((1, 4), load_mot(mot, detections=detections)))] if mot else []
    fitted: Associations = {None: Association.load("default")}
    for plan in plans:
        fitted = fit_association(plan, fitted, "grs" if search else "gr", _PRIOR, jobs)
    with staged(output) as path:
        fitted[None].save(path)


@app.command()
def shipped(
    folder: Annotated[
        Path, typer.Argument(help="Where to write default.json and fold-0.json to fold-3.json.")
    ],
    only: Annotated[
        Literal["one", "many"] | None, typer.Option(help="Refit this half, and keep the folder's other one.")
    ] = None,
    jobs: Jobs = -1,
) -> None:
    """Fit the shipped associations from nothing, on the data sets in SKAPPEAR_DATA."""
    paths = {
        fold: folder / ("default.json" if fold is None else f"fold-{fold}.json") for fold in (None, *range(4))
    }
    plans = {}
    if only != "many":
        clips, crowds = (
            load_otb(sets=["sot", "sot-wide"]),
            load_mot(sets=["mot", "mot-wide"], detections=None),
        )
        plans["one"] = one_target_plan(clips, crowds, ["nanotrack", None])
    if only != "one":
        given = {
            1: load_mot(sets=["mot"], detections="det_frcnn.txt"),
            4: load_mot(sets=["mot", "mot-wide"], detections="det_yolov8n.txt"),
        }
        plans["many"] = many_targets_plan(given, load_mot(sets=["mot", "mot-wide"], detections=None))
    folder.mkdir(parents=True, exist_ok=True)
    # A pinned target's look-alikes are ordinary tracklets, so that half comes first.
    for half in sorted(plans):
        kept = {fold: Association.load(path) if path.exists() else unfitted() for fold, path in paths.items()}
        start = {
            fold: _merged(unfitted(), each if half == "one" else unfitted()) for fold, each in kept.items()
        }
        for fold, new in fit_association(plans[half], start, _SCHEDULES[half], jobs=jobs).items():
            (_merged(new, kept[fold]) if half == "one" else _merged(kept[fold], new)).save(paths[fold])


def _merged(one: Association, many: Association) -> Association:
    parts = {**one.parts, "detection": many.parts["detection"], "carry": many.parts["carry"]}
    searched = {
        name: getattr(each.settings, name)
        for each, steps in ((one, ONE_STEPS), (many, MANY_STEPS))
        for name in steps
    }
    return Association(parts, Settings(**searched))


def main() -> None:
    """Run the command. Bad input ends in one line on standard error."""
    logging.basicConfig(format="%(message)s")
    logging.getLogger("skappear").setLevel(logging.INFO)
    try:
        app(prog_name="skappear-fit")
    except (OSError, ValueError) as error:
        raise SystemExit(f"Error: {error}") from None
