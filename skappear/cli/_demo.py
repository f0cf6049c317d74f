"""``skappear demo``."""

from pathlib import Path
from typing import Annotated

from typer import Option

from ._common import announcing_compilation, say


def demo(
    output: Annotated[Path, Option("--output", "-o", metavar="FOLDER", help="Where to write.")] = Path(
        "skappear-demo"
    ),
) -> None:
    """Make a short annotated film from generated scenes; nothing is downloaded."""
    say("Generating and following three scenes.")
    from ..demo import run_demo

    with announcing_compilation():
        paths = run_demo(output)
    print(f"Wrote {', '.join(map(str, paths))}.")
