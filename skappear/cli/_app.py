"""The commands, and how their failures reach the user."""

import gc
import io
import os
import signal
import sys
import warnings
from collections.abc import Sequence
from typing import Annotated, NoReturn

import typer

from ._common import say
from ._demo import demo
from ._gallery import cast, enroll, forget, people, rename
from ._models import models
from ._options import GroupedHelp
from ._recognize import recognize
from ._track import track

_INTERRUPTED = 130
_OBJECTS_BETWEEN_COLLECTIONS = 50_000

app = typer.Typer(add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False)
app.command()(demo)
app.command(cls=GroupedHelp)(track)
app.command()(enroll)
app.command(cls=GroupedHelp)(recognize)
app.command()(cast)
app.command()(people)
app.command()(rename)
app.command()(forget)
app.command()(models)


def _print_version(is_asked: bool) -> None:
    if is_asked:
        from importlib.metadata import version

        print(version("skappear"))
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version.")
    ] = False,
) -> None:
    """Follow and recognise faces and people in video."""


def main(arguments: Sequence[str] | None = None) -> NoReturn:
    """Run a command and exit. Bad input ends in one line on standard error and a non-zero status."""
    # OpenCV's own log would add lines to ours.
    os.environ.setdefault("OPENCV_LOG_LEVEL", "SILENT")
    # BLAS's idle threads spin, which slows the start-up and takes the core that decoding needs.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Importing makes a great many objects that last; fewer collections shorten the start-up.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    # Windows would write a redirected name in its legacy code page, or fail to.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    # Asked to terminate, a command closes its files as it does on Ctrl-C.
    usual_handler = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: say(f"Warning: {message}")
            given = sys.argv[1:] if arguments is None else arguments
            sys.exit(_run(arguments if given else ["--help"]))
    finally:
        signal.signal(signal.SIGTERM, usual_handler)


def _run(arguments: Sequence[str] | None) -> int:
    """Return the exit status. Given None, Typer reads the command line, and expands wildcards on Windows."""
    try:
        status = app(arguments, prog_name="skappear", standalone_mode=False) or 0
    except typer.TyperException as error:
        say(f"Error: {error.format_message()}")
        return error.exit_code
    except (OSError, ValueError) as error:
        say(" ".join([f"Error: {error}", *getattr(error, "__notes__", [])]))
        return 1
    except SystemError as error:
        if not _is_interruption(error):
            raise
        status = _INTERRUPTED
    if status == _INTERRUPTED:
        say("Interrupted.")
    return status


def _is_interruption(error: BaseException | None) -> bool:
    """Ctrl-C while a kernel returns comes out of numba wrapped in other errors."""
    return error is not None and (isinstance(error, KeyboardInterrupt) or _is_interruption(error.__cause__))
