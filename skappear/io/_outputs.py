"""Output files that never cost the user an input or an earlier result."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path


def check_outputs(outputs: Iterable[Path], inputs: Iterable[Path]) -> None:
    """Refuse outputs that cannot be written, or that are an input or each other under any name."""
    outputs = list(outputs)
    existing = [path for path in outputs if path.exists()]
    for source in inputs:
        for path in existing:
            if source.exists() and path.samefile(source):
                raise ValueError(f"The output {path} is also an input; choose another name.")
    for index, path in enumerate(outputs):
        if path.resolve() in (other.resolve() for other in outputs[:index]):
            raise ValueError(f"Two outputs are both {path}; give each its own name.")
        if path.is_dir():
            raise IsADirectoryError(f"The output {path} is a folder; name a file.")
        if not path.parent.is_dir():
            raise FileNotFoundError(f"The folder {path.parent} does not exist, so {path} cannot be written.")
        if not os.access(path if path.exists() else path.parent, os.W_OK):
            raise PermissionError(f"There is no permission to write {path}.")


@contextmanager
def staged(path: Path, is_worth_keeping: Callable[[], bool] = lambda: False) -> Iterator[Path]:
    """Yield where to write `path`, such that a file already there outlives a failure.

    A new file is written in place. A replacement is written as ``name.partial.ext``, and takes over
    when the block ends. If the block fails or is interrupted, what it wrote is removed unless it
    `is_worth_keeping`; even then, a failure leaves the old file where it is.
    """
    if path.exists() and not path.is_file():
        yield path  # A pipe or a device.
        return
    path = draft = path.resolve()
    while draft.exists():
        draft = draft.with_stem(f"{draft.stem}.partial")
    if draft != path:
        draft.touch(mode=path.stat().st_mode)
    try:
        yield draft
    except BaseException as error:
        if not is_worth_keeping():
            draft.unlink(missing_ok=True)
        elif isinstance(error, KeyboardInterrupt):
            draft.replace(path)
        else:
            error.add_note(f"(results so far: {draft.name})")
        raise
    draft.replace(path)
