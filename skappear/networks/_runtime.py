"""Networks that pickle, and that threads can share."""

import functools
import os
import threading
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import cv2
import numpy as np

from ._weights import fetch

_loaded = threading.local()


class Network(ABC):
    """The network whose weights are called `name`.

    It holds only that name. Each thread loads a copy on first use, which all instances there share.
    """

    def __init__(self, name: str) -> None:
        self.name = name

    def load(self) -> Any:
        """Return this thread's copy, fetching the weights if need be."""
        copies, key = vars(_loaded), f"{type(self).__qualname__} {self.name}"
        if key not in copies:
            copies[key] = self._create(fetch(self.name).read_bytes())
        return copies[key]

    @abstractmethod
    def _create(self, weights: bytes) -> Any: ...


class OpenCVNetwork(Network):
    """Runs under ``cv2.dnn``, which takes inputs of any size. A call gives the outputs for named inputs."""

    def __call__(self, **inputs: np.ndarray) -> list[np.ndarray]:
        network = self.load()
        for name, values in inputs.items():
            network.setInput(values, name)
        return list(network.forward(network.getUnconnectedOutLayersNames()))

    def _create(self, weights: bytes) -> Any:
        with quiet_opencv():
            return cv2.dnn.readNetFromONNX(np.frombuffer(weights, np.uint8))


class OnnxRuntimeNetwork(Network):
    """Runs on one thread under ONNX Runtime, which is over twice as fast, on inputs of any size."""

    def __call__(self, **inputs: np.ndarray) -> list[np.ndarray]:
        return self.load().run(None, inputs)

    def _create(self, weights: bytes) -> Any:
        import onnx

        runtime, model = _onnx_runtime(), onnx.load_from_string(weights)
        self._free_shapes(model.graph)
        options = runtime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = 1, 3
        return runtime.InferenceSession(model.SerializeToString(), options, ["CPUExecutionProvider"])

    def _free_shapes(self, graph: Any) -> None:
        """The networks are convolutional, so only the file's declarations tie them to one size of image."""
        del graph.value_info[:]
        for value in (*graph.input, *graph.output):
            for axis in value.type.tensor_type.shape.dim[1 if value in graph.output else 2 :]:
                axis.Clear()


@contextmanager
def quiet_opencv() -> Iterator[None]:
    """OpenCV 5 warns about a setting of its own whenever it loads a network."""
    level = cv2.utils.logging.getLogLevel()
    cv2.utils.logging.setLogLevel(min(level, cv2.utils.logging.LOG_LEVEL_ERROR))
    try:
        yield
    finally:
        cv2.utils.logging.setLogLevel(level)


@functools.cache
def _onnx_runtime() -> Any:
    # Its official builds report their use to Microsoft unless told otherwise before they start.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    return onnxruntime
