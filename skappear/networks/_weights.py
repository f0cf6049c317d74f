"""The table of pretrained weights, and the one way to get them."""

import hashlib
import os
import sys
import time
from dataclasses import dataclass
from pathlib import Path

_TIMEOUT_SECONDS = 15
_PAUSES = (0.5, 1.5)  # seconds before each further attempt at a download


class MissingWeightsError(OSError):
    """A network's weights are not on this machine, and could not be downloaded."""


class MissingWeightsWarning(UserWarning):
    """A network's weights could not be had, so the work goes on without it."""


@dataclass(frozen=True)
class Weights:
    """One ONNX file: its `job`, its `licence`, and the pinned `folder_url` at which its makers publish it."""

    file_name: str
    job: str
    licence: str
    folder_url: str
    sha256: str

    @property
    def url(self) -> str:
        return self.folder_url + self.file_name


_NANOTRACK = (
    "https://raw.githubusercontent.com/HonglinChu/SiamTrackers/248663fde6bf7c40190cf10ee396d5662919ecd3/"
    "NanoTrack/models/nanotrackv2/"
)
WEIGHTS = {
    "yunet": Weights(
        "face_detection_yunet_2023mar.onnx",
        "finds faces",
        "MIT",
        "https://huggingface.co/opencv/face_detection_yunet/resolve/3cc26e7f1014a5ee5d74a42acee58bafc9d0a310/",
        "8f2383e4dd3cfbb4553ea8718107fc0423210dc964f9f4280604804ed2552fa4",
    ),
    "sface": Weights(
        "face_recognition_sface_2021dec_int8bq.onnx",
        "embeds faces",
        "Apache-2.0",
        "https://media.githubusercontent.com/media/opencv/opencv_zoo/966be4cb6eefc2a4f586ed0581bf4bbaa2533070/"
        "models/face_recognition_sface/",
        "fb143eea07838aa532d1c95df5f69899974ea0140e1fba05e94204be13ed74ee",
    ),
    "yolox": Weights(
        "yolox_nano.onnx",
        "finds people and objects",
        "Apache-2.0",
        "https://github.com/Megvii-BaseDetection/YOLOX/releases/download/0.1.1rc0/",
        "c789161ed43c8269fcd4e67c67eeeb4e80c622da2eb296a20bc6007bd18a0b7d",
    ),
    "nanotrack-backbone": Weights(
        "nanotrack_backbone_sim.onnx",
        "verifies one target",
        "Apache-2.0",
        _NANOTRACK,
        "530bdd0cd00f19afab79a863e71ba71e3312395a5dc9151af675082bdaaa2fc4",
    ),
    "nanotrack-head": Weights(
        "nanotrack_head_sim.onnx",
        "verifies one target",
        "Apache-2.0",
        _NANOTRACK,
        "0d8c0637be849f092cc7236cae02e55c8b9455ebe37ba50601d6115db4247cd9",
    ),
}


def locate(name: str) -> Path | None:
    """Return the checked file of the weights `name`, or None if it is not on this machine.

    The folder that ``SKAPPEAR_MODELS`` names comes before the user's cache. A wrong file there raises a
    `ValueError`, while one in the cache counts as missing.

    Parameters
    ----------
    name : str
        A key of `WEIGHTS`.

    Returns
    -------
    Path or None
    """
    weights = WEIGHTS[name]
    folder = os.environ.get("SKAPPEAR_MODELS")
    if folder and (path := Path(folder, weights.file_name).expanduser()).is_file():
        if not _is_intact(path, weights):
            raise ValueError(
                f"{path} is not the {name} model (its SHA-256 differs): replace it with {weights.url}"
            )
        return path
    path = _cache() / weights.file_name
    return path if path.is_file() and _is_intact(path, weights) else None


def fetch(name: str) -> Path:
    """Return the checked file of the weights `name`, downloading it to the user's cache if need be.

    Parameters
    ----------
    name : str
        A key of `WEIGHTS`.

    Returns
    -------
    Path

    Raises
    ------
    MissingWeightsError
        If three attempts fail.
    """
    if path := locate(name):
        return path
    weights, pauses = WEIGHTS[name], list(_PAUSES)
    while True:
        try:
            return _download(weights)
        except (OSError, ValueError) as error:
            if not pauses:
                cause = "its SHA-256 differs" if type(error) is ValueError else type(error).__name__
                raise MissingWeightsError(
                    f"The {name} model could not be downloaded ({cause}). Run `skappear models` when online, "
                    f"or fetch {weights.url} and set SKAPPEAR_MODELS to the folder that holds it."
                ) from error
            time.sleep(pauses.pop(0))


def _download(weights: Weights) -> Path:
    import pooch

    is_watched = sys.stderr is not None and sys.stderr.isatty()
    downloader = pooch.HTTPDownloader(progressbar=is_watched, timeout=_TIMEOUT_SECONDS)
    known_hash = f"sha256:{weights.sha256}"
    return Path(pooch.retrieve(weights.url, known_hash, weights.file_name, _cache(), downloader=downloader))


def _cache() -> Path:
    from platformdirs import user_cache_path

    return user_cache_path("skappear")


def _is_intact(path: Path, weights: Weights) -> bool:
    return hashlib.sha256(path.read_bytes()).hexdigest() == weights.sha256
