"""Options and terminal output that the commands share.

So that ``--help`` is quick, a command imports the library inside its function.
"""

import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from .._addresses import DEFAULT_TIMEOUT as DEFAULT_TIMEOUT
from .._addresses import without_secrets

if TYPE_CHECKING:
    from ..geometry import Box
    from ..io import TimedFrame, Video

Source = Annotated[
    str,
    Argument(
        metavar="SOURCE",
        help="A video file, a folder of images, a camera's number, an HTTP or RTSP address, or - for a pipe.",
    ),
]
Start = Annotated[float, Option("--start", metavar="SECONDS", help="Skip to this time.", show_default=False)]
End = Annotated[float | None, Option("--end", metavar="SECONDS", help="Stop at this time.")]
FrameRate = Annotated[
    float | None, Option("--frame-rate", metavar="FPS", help="Frames a second, in place of the source's own.")
]
Timeout = Annotated[
    float, Option("--timeout", metavar="SECONDS", help="How long to wait for a network source or a camera.")
]


def say(message: str) -> None:
    """Tell the user something on one line of standard error, which leaves standard output to results."""
    print(without_secrets(" ".join(message.split("\n"))), file=sys.stderr)


def parse_box(text: str | None, option: str) -> "Box | None":
    """Return the box that `option` gave as X,Y,W,H, if it was given."""
    if text is None:
        return None
    try:
        x, y, w, h = map(float, text.strip("()[] ").replace(",", " ").split())
    except ValueError:
        raise ValueError(f"{option} takes four numbers, X,Y,W,H; got {text!r}.") from None
    return x, y, w, h


def output_or_terminal(output: Path | None, *other_outputs: object) -> Path | None:
    """Return `output`, or standard output if the results would otherwise go nowhere."""
    return output if output or any(other_outputs) else Path("-")


@contextmanager
def progress(video: "Video", description: str) -> Iterator[Iterator["TimedFrame"]]:
    """Give the video's timed frames, with a progress bar if standard error is a terminal."""
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    console = Console(stderr=True)
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    hidden = not console.is_terminal
    bar = Progress(
        *columns, console=console, transient=True, redirect_stdout=sys.stdout.isatty(), disable=hidden
    )
    task = bar.add_task(description, total=video.n_frames)

    def advancing(frames: Iterator["TimedFrame"]) -> Iterator["TimedFrame"]:
        for frame in frames:
            yield frame
            bar.advance(task)

    with announcing_compilation(), bar, closing(video.timed()) as frames:
        yield advancing(frames)


@contextmanager
def announcing_compilation() -> Iterator[None]:
    """Explain the wait if a kernel is not in numba's cache."""
    from numba.core import event

    class Announcer(event.Listener):
        has_spoken = False

        def on_start(self, _: event.Event) -> None:
            if not self.has_spoken:
                self.has_spoken = True
                say("Compiling for this processor; only the first run waits for this.")

        def on_end(self, _: event.Event) -> None:
            pass

    with event.install_listener("numba:compile", Announcer()):
        yield
