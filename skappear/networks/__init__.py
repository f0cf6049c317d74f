"""Pretrained networks: the table of weights, the one loader, and each one's pre- and post-processing."""

from ._runtime import Network, OnnxRuntimeNetwork, OpenCVNetwork
from ._weights import WEIGHTS, MissingWeightsError, MissingWeightsWarning, Weights, fetch, locate

__all__ = [
    "WEIGHTS",
    "MissingWeightsError",
    "MissingWeightsWarning",
    "Network",
    "OnnxRuntimeNetwork",
    "OpenCVNetwork",
    "Weights",
    "fetch",
    "locate",
]
