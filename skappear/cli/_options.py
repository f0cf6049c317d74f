"""The options of every command that follows something through a video, and their help, in groups."""

import functools
import inspect
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option
from typer.core import TyperCommand

from .._addresses import DEFAULT_TIMEOUT

Sources = Annotated[
    list[str],
    Argument(
        metavar="SOURCE...",
        help="Videos or a folder of them, images, a camera's number, an HTTP or RTSP address, or -.",
    ),
]


def option(group: str, metavar: str | None, help: str, *names: str, **settings: Any) -> Any:
    """Return an option that ``--help`` lists under `group`."""
    return Option(*names, metavar=metavar, help=help, rich_help_panel=group, show_default=False, **settings)


_reading = functools.partial(option, "What to read")
_report = functools.partial(option, "What to report")
_output = functools.partial(option, "Outputs (with none, results are printed)")
_several = functools.partial(option, "Several videos (each output is a folder, or has {name} in it)")


@dataclass(frozen=True)
class Run:
    """What to read and write, whatever is followed."""

    start: Annotated[float, _reading("SECONDS", "Skip to this time.")] = 0.0
    end: Annotated[float | None, _reading("SECONDS", "Stop at this time.")] = None
    frame_rate: Annotated[float | None, _reading("FPS", "In place of the source's own rate.")] = None
    timeout: Annotated[float, _reading("SECONDS", "How long to wait for a stream.")] = DEFAULT_TIMEOUT

    refine: Annotated[bool, _report(None, "Join, bridge and smooth with hindsight.", "--refine")] = False
    min_length: Annotated[float, _report("SECONDS", "Leave out tracks visible for less.")] = 0.0
    region: Annotated[str | None, _report("X,Y,W,H", "Leave out tracks while not in here.")] = None
    line: Annotated[str | None, _report("X1,Y1,X2,Y2", "Count crossings of this line.")] = None
    zone: Annotated[str | None, _report("X1,Y1,X2,Y2,...", "Time the stays in this polygon: dwell.")] = None
    anchor: Annotated[
        Literal["centre", "feet"], _report("centre|feet", "What crosses the line or is in the zone.")
    ] = "centre"

    output: Annotated[
        Path | None, _output("FILE", "A row for each track in each frame.", "--output", "-o")
    ] = None
    format: Annotated[Literal["csv", "mot"] | None, _output("csv|mot", "By default mot for a .txt file.")] = (
        None
    )
    timeline: Annotated[Path | None, _output("FILE", "A row for each stay.")] = None
    crossings: Annotated[Path | None, _output("FILE", "A row for each crossing of --line.")] = None
    video: Annotated[Path | None, _output("FILE", "An annotated .mp4.")] = None
    summary: Annotated[Path | None, _output("FILE", "An HTML page: stays, counts and paths.")] = None
    crops: Annotated[Path | None, _output("FOLDER", "Each track's pictures.")] = None
    show: Annotated[bool, _output(None, "A live window; Q stops.", "--show")] = False

    jobs: Annotated[
        int | None, _several("N", "Videos at once; by default one a core.", "--jobs", "-j", min=1)
    ] = None
    dask: Annotated[str | None, _several("ADDRESS", "Send them to this Dask scheduler.")] = None


def with_run_options(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the options of `Run`, in place of its parameter ``run``."""
    own, shared = (dict(inspect.signature(each).parameters) for each in (command, Run))
    del own["run"]

    @functools.wraps(command)
    def with_options(**values: Any) -> None:
        command(run=Run(**{name: values.pop(name) for name in shared}), **values)

    parameters = [each.replace(kind=each.KEYWORD_ONLY) for each in (own | shared).values()]
    with_options.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    with_options.__annotations__ = {each.name: each.annotation for each in parameters}
    return with_options


class GroupedHelp(TyperCommand):
    """Lists options by group, as Typer does only with rich, which is slow to import."""

    def format_options(self, ctx: Any, formatter: Any) -> None:
        groups = defaultdict(list)
        for parameter in self.get_params(ctx):
            if record := parameter.get_help_record(ctx):
                usual = "Arguments" if parameter.param_type_name == "argument" else "Options"
                groups[getattr(parameter, "rich_help_panel", None) or usual].append(record)
        for group, records in groups.items():
            with formatter.section(group):
                formatter.write_dl(records)
