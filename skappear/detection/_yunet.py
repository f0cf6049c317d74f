"""YuNet's weights: from a folder that the user names, or downloaded once and checked."""

import hashlib
import os
from pathlib import Path

import cv2
import numpy as np

FILE_NAME = "face_detection_yunet_2023mar.onnx"
URL = f"https://huggingface.co/opencv/face_detection_yunet/resolve/main/{FILE_NAME}"
SHA256 = "8f2383e4dd3cfbb4553ea8718107fc0423210dc964f9f4280604804ed2552fa4"
DOWNLOAD_TIMEOUT = 30


def read_weights() -> bytes:
    """Return the ONNX file in the folder that ``SKAPPEAR_MODELS`` names, or else in the user's cache."""
    folder = os.environ.get("SKAPPEAR_MODELS")
    path = Path(folder, FILE_NAME).expanduser() if folder else None
    if path is None or not path.is_file():
        path = _download()
    weights = path.read_bytes()
    if hashlib.sha256(weights).hexdigest() != SHA256:
        raise ValueError(f"{path} is not YuNet's model (its SHA-256 differs): replace it with {URL}")
    return weights


def create_network() -> cv2.FaceDetectorYN:
    """Return a new YuNet."""
    weights = np.frombuffer(read_weights(), np.uint8)
    # OpenCV 5 warns about a setting of its own on every creation.
    level = cv2.utils.logging.getLogLevel()
    cv2.utils.logging.setLogLevel(min(level, cv2.utils.logging.LOG_LEVEL_ERROR))
    try:
        return cv2.FaceDetectorYN.create("onnx", weights, np.empty(0, np.uint8), (32, 32))
    finally:
        cv2.utils.logging.setLogLevel(level)


def _download() -> Path:
    import pooch

    cache = pooch.os_cache("skappear")
    downloader = pooch.HTTPDownloader(timeout=DOWNLOAD_TIMEOUT)
    try:
        return Path(pooch.retrieve(URL, f"sha256:{SHA256}", FILE_NAME, cache, downloader=downloader))
    except (OSError, ValueError) as error:
        cause = "its SHA-256 differs" if type(error) is ValueError else type(error).__name__
        raise OSError(
            f"The face detector could not be downloaded ({cause}). Fetch {URL} "
            "and set SKAPPEAR_MODELS to the folder that holds it."
        ) from error
