"""`save` and `load`: models as arrays and JSON, with no pickle. docs/model-files.md gives the format."""

import dataclasses
import functools
import importlib
import inspect
import math
import os
from collections import Counter, defaultdict
from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline

from ._migrations import migrate
from .io import refusing_damage, write_archive
from .io._archive import read_versioned_archive
from .manifold import PosePrior

# All that a file can name, by the module that has it today. Files hold the name alone, so a class can move.
_MODELS = {
    "skappear.appearance": ("DynamicAppearanceModel", "RBFAppearanceDecoder"),
    "skappear.dynamics": ("CFDynamicsIdentifier",),
    "skappear.features": ("AppearanceFeatures",),
    "skappear.identify": ("FaceIdentifier",),
    "skappear.manifold": ("IncrementalSubspace", "OnlinePoseManifold", "PosePrior"),
    "skappear.pipeline": ("StreamingPipeline",),
    "skappear.recognition": ("Calibration", "ManifoldRecognizer", "SFaceEmbedder"),
    "sklearn.pipeline": ("FeatureUnion", "Pipeline"),
}
_PARTS = {
    "skappear.appearance._embedding": ("FrozenEmbedding",),
    "skappear.dynamics._basis": ("Basis",),
    "skappear.dynamics._model": ("Residual", "WindowModel"),
    "skappear.dynamics._parametric": ("ParametricFit",),
    "skappear.dynamics._settings": ("Settings",),
    "skappear.identify": ("Portraits",),
    "skappear.manifold": ("Subspaces",),
    "skappear.recognition._views": ("View",),
    "sklearn.frozen": ("FrozenEstimator",),
    "sklearn.manifold": ("Isomap", "LocallyLinearEmbedding", "SpectralEmbedding"),
}
_MODEL_NAMES = {name for names in _MODELS.values() for name in names}
_MODULE_OF = {name: module for module, names in [*_MODELS.items(), *_PARTS.items()] for name in names}

# A pipeline's cache folder (one machine's, and full of pickles), routing requests, and a video in progress.
_NOT_STORED = {"memory", "_metadata_request", "_watching"}


def save(model: object, path: str | os.PathLike[str]) -> None:
    """Write a prior, a `FaceIdentifier`, one of skappear's estimators or a pipeline of them to `path`.

    The file is replaced atomically, and only its owner can read it.

    Parameters
    ----------
    model : estimator or PosePrior
    path : path

    Raises
    ------
    TypeError
        Naming the step, if `model` holds anything else. Trackers and other libraries' steps can be pickled.

    Examples
    --------
    >>> from skappear import IncrementalSubspace
    >>> save(IncrementalSubspace().fit([[0, 0], [2, 4]]), "subspace.npz")
    >>> load("subspace.npz").mean_
    array([1., 2.])
    """
    if type(model).__name__ not in _MODEL_NAMES:
        raise _refusal(model, "model")
    encoder = _Encoder()
    encoder.encode(model, "model")
    pools = {name: np.concatenate(parts, dtype=parts[0].dtype) for name, parts in encoder.pools.items()}
    write_archive(path, {"objects": encoder.objects}, pools)


def load(path: str | os.PathLike[str]) -> Any:
    """Return the model that `save` wrote to `path`. No code in the file is run.

    Parameters
    ----------
    path : path

    Returns
    -------
    estimator or PosePrior

    Raises
    ------
    skappear.io.ModelFileError
        A `ValueError`, if the file is damaged, too large, not a model, or from a later release.
    """
    version, header, pools = read_versioned_archive(path)
    if "objects" not in header:
        return PosePrior.read(path)  # One of the shipped priors.
    decoder = _Decoder(pools, version)
    with refusing_damage(path):
        for entry in header["objects"]:
            decoder.add(entry)
        model = decoder.objects[-1]
        if decoder.unread or type(model).__name__ not in _MODEL_NAMES:
            raise ValueError("its header does not describe its contents")
    return model


class _Encoder:
    """Lists objects, parts before wholes and each once, so that a prior that was shared stays shared."""

    def __init__(self) -> None:
        self.objects: list[dict[str, Any]] = []
        # One flat array for each dtype: a zip member for every array would make large galleries slow.
        self.pools: dict[str, list[np.ndarray]] = defaultdict(list)
        self._sizes: Counter[str] = Counter()
        # The value is kept too, or its id could pass to another.
        self._listed: dict[int, tuple[int, object]] = {}

    def encode(self, value: Any, where: str) -> Any:
        if isinstance(value, complex | np.ndarray | np.generic) and np.iscomplexobj(value):
            return {"complex": self.encode([value.real, value.imag], where)}
        if isinstance(value, np.generic):
            return {"scalar": self.encode(np.asarray(value), where)}
        if isinstance(value, float) and not math.isfinite(value):
            return {"float": repr(value)}
        if value is None or isinstance(value, bool | int | float | str):
            return value
        if type(value) is list:
            return [self.encode(item, where) for item in value]
        if type(value) is tuple:
            step = f"{where}[{value[0]!r}]" if len(value) == 2 and isinstance(value[0], str) else where
            return {"tuple": self.encode(list(value), step)}
        if type(value) is dict:
            return {"dict": self.encode([list(item) for item in value.items()], where)}
        if isinstance(value, np.random.RandomState):
            return {"random": self.encode(value.get_state(), where)}
        if isinstance(value, np.ndarray):
            return self._array(value, where)
        if id(value) not in self._listed:
            self.objects.append(self._object(value, where))
            self._listed[id(value)] = len(self.objects) - 1, value
        return {"ref": self._listed[id(value)][0]}

    def _array(self, array: np.ndarray, where: str) -> dict[str, Any]:
        if array.dtype == object:
            return {"shape": array.shape, "items": self.encode(list(array.flat), where)}
        pool = f"{array.dtype.kind}{array.dtype.itemsize}"
        start, self._sizes[pool] = self._sizes[pool], self._sizes[pool] + array.size
        self.pools[pool].append(array.ravel())
        return {"shape": array.shape, "pool": pool, "start": start}

    def _object(self, value: Any, where: str) -> dict[str, Any]:
        if not _is_storable(value):
            raise _refusal(value, where)
        state = _state(value)
        keys = sorted(state.keys() - _NOT_STORED)
        state = {key: self.encode(state[key], f"{where}.{key}") for key in keys}
        return {"class": type(value).__name__, "state": state}


class _Decoder:
    """Rebuilds the listed objects in order."""

    def __init__(self, pools: dict[str, np.ndarray], version: int) -> None:
        self.objects: list[Any] = []
        self.unread = sum(pool.size for pool in pools.values())
        self._pools, self._version = pools, version

    def add(self, entry: dict[str, Any]) -> None:
        state = {key: self._decode(value) for key, value in entry["state"].items()}
        self.objects.append(_build(entry["class"], migrate(entry["class"], state, self._version)))

    def _decode(self, node: Any) -> Any:
        match node:
            case list():
                return [self._decode(item) for item in node]
            case {"ref": index}:
                return self.objects[index]
            case {"shape": list(shape), "items": list(items)}:
                return np.fromiter(self._decode(items), object).reshape(shape)
            case {"shape": list(shape), "pool": pool, "start": start}:
                return self._take(pool, start, math.prod(map(int, shape))).reshape(shape)
            case {"scalar": array}:
                return self._decode(array)[()]
            case {"complex": [real, imaginary]}:
                return self._decode(real) + 1j * self._decode(imaginary)
            case {"float": text}:
                return float(text)
            case {"tuple": list(items)}:
                return tuple(self._decode(items))
            case {"dict": list(items)}:
                return dict(self._decode(items))
            case {"random": state}:
                generator = np.random.RandomState()
                generator.set_state(self._decode(state))
                return generator
            case dict():
                raise ValueError(f"unknown kind of value {[*node][:1]}")
        return node

    def _take(self, pool: str, start: int, size: int) -> np.ndarray:
        array = self._pools[pool][start : start + size]
        # Otherwise a small file could ask for the same numbers until memory ran out.
        self.unread -= array.size
        if self.unread < 0:
            raise ValueError("its arrays overlap")
        # No copy, so that a large gallery is in memory once.
        return array


@functools.cache
def _class_named(name: str) -> type:
    if name not in _MODULE_OF:
        raise ValueError(f"this release of skappear has no {name!r:.60}")
    return getattr(importlib.import_module(_MODULE_OF[name]), name)


@functools.cache
def _parameter_names(name: str) -> list[str]:
    return list(inspect.signature(_class_named(name)).parameters)


def _is_storable(value: object) -> bool:
    name = type(value).__name__
    if name not in _MODULE_OF or type(value) is not _class_named(name):
        return False
    # An embedding is stored as a setting of DynamicAppearanceModel, never with what it has learned.
    return _MODULE_OF[name] != "sklearn.manifold" or not hasattr(value, "embedding_")


def _refusal(value: object, where: str) -> TypeError:
    return TypeError(
        f"{where} is a {type(value).__name__}, which a model file cannot hold. save takes priors, "
        "FaceIdentifier, skappear's estimators and pipelines of them; pickle trackers and anything else."
    )


def _is_settings_only(cls: type) -> bool:
    """Of scikit-learn's classes only public parameters are stored, so its upgrades cannot break a file."""
    return issubclass(cls, Pipeline) or cls.__module__.startswith("sklearn.")


def _state(value: Any) -> dict[str, Any]:
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value) if field.init}
    if _is_settings_only(type(value)):
        return value.get_params(deep=False)
    state = dict(value.__getstate__())
    # A later release may ship another face prior; this model goes on with the one that it learned from.
    if isinstance(state.get("prior"), str) and state.get("prior_"):
        state["prior"] = state["prior_"]
    return state


def _build(name: str, state: dict[str, Any]) -> Any:
    cls = _class_named(name)
    state = {key: value for key, value in state.items() if key not in _NOT_STORED}
    if dataclasses.is_dataclass(cls) or _is_settings_only(cls):
        return cls(**state)
    # Through the constructor, so that a parameter added by a later release takes its default.
    model = cls(**{key: state[key] for key in _parameter_names(name) if key in state})
    model.__setstate__(state)
    return model
