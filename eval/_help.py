"""Which of the shipped methods go with which tasks, for ``--help``."""

import textwrap
from fnmatch import fnmatch
from importlib import resources

# Patterns for the files in conf/method.
_METHODS = {
    "tracking, occlusion, twins": "manifold* lk* dam* nanotrack vittrack csrt kcf mosse files",
    "many-people": "multi-target* sort bytetrack ocsort botsort yolox-* files",
    "recognition, covered-faces, changes, strangers": "recognizer* eigenfaces fisherfaces nearest* lbph dlib",
    "end-to-end, photos": "face-* sface*",
    "forecasting": "appearance-model* forecast-*",
    "speed": "*-sizes subspace-updates cf-programs lbph-10",
}
_OTHER = "other"


def methods_by_task() -> dict[str, list[str]]:
    """Return the names of the shipped methods under the tasks that run them."""
    files = resources.files("skappear.conf").joinpath("method").iterdir()
    names = sorted(file.name.removesuffix(".yaml") for file in files if file.name.endswith(".yaml"))
    groups = {
        tasks: [name for pattern in patterns.split() for name in names if fnmatch(name, pattern)]
        for tasks, patterns in _METHODS.items()
    }
    others = [name for name in names if not any(name in group for group in groups.values())]
    return groups | ({_OTHER: others} if others else {})


def describe_methods() -> str:
    """Return `methods_by_task` as text."""
    wrapper = textwrap.TextWrapper(100, "    ", "    ", break_on_hyphens=False)
    return "\n".join(
        f"{tasks}:\n{wrapper.fill(', '.join(names))}" for tasks, names in methods_by_task().items()
    )
