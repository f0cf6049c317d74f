"""What match scores mean. The shipped numbers are fitted by datasets/fit_face_calibrations.py."""

import functools
import json
from dataclasses import dataclass, field, fields
from pathlib import Path
from statistics import NormalDist
from typing import Any, Self

import numpy as np

from ..manifold import OnlinePoseManifold, Subspaces
from ._gallery import pose_templates

CALIBRATIONS = Path(__file__).parent / "calibrations"

DEFAULT_FALSE_ACCEPT_RATE = 0.003
# Galleries up to this size share a threshold, so that a name does not depend on who else is enrolled.
_SMALL_GALLERY = 100
# Two pictures may well show one face if so few pairs of different people score as high; and surely do.
_SAME_FACE_RATE, _SURELY_SAME_FACE_RATE = 0.02, 0.002
_TINY = np.float32(1e-30)


def normal_quantile(share_above: float) -> float:
    """Return the standard normal value that `share_above` of all values exceed."""
    return -NormalDist().inv_cdf(share_above)


@dataclass(frozen=True, eq=False)
class Calibration:
    """How one embedder's rows are compared, and how high strangers score. Made by `fit_calibration`.

    A match score is the cosine of two rows' directions from `centre`, so it depends on nobody else.

    Attributes
    ----------
    centre : (d,)
        The mean of many people's unit rows.
    full_length : float
        Shorter rows come from poor pictures. Those resemble one another, so a score between two is lowered.
    view_gain : float
        The share by which strangers score higher against the mean of very many pictures than against one.
    stranger_mean, stranger_spread : float
        The normal distribution that fits the upper tail of the scores between different people.
    gain : float
        Log odds for a unit of score.

    Examples
    --------
    >>> from skappear.recognition import sface_calibration
    >>> calibration = sface_calibration()
    >>> calibration.threshold(n_people=10) < calibration.threshold(n_people=1000)
    True
    """

    centre: np.ndarray = field(repr=False)
    full_length: float
    view_gain: float = 0.0
    stranger_mean: float = 0.0
    stranger_spread: float = 1.0
    gain: float = 1.0

    def threshold(self, n_people: int, false_accept_rate: float | None = None) -> float:
        """Return the match score that a name needs.

        Parameters
        ----------
        n_people : int
            The gallery's size.
        false_accept_rate : float, default=0.003
            The most strangers, as a share, who may reach it against anyone in the gallery.

        Returns
        -------
        float
        """
        rate = false_accept_rate or DEFAULT_FALSE_ACCEPT_RATE
        return self._exceeded_by(rate / max(n_people, _SMALL_GALLERY))

    @property
    def same_face(self) -> float:
        """The score below which a picture is no evidence for a face that it is expected to show."""
        return self._exceeded_by(_SAME_FACE_RATE)

    @property
    def surely_same_face(self) -> float:
        """The score that shows an expected face when nothing else does, as after a jump."""
        return self._exceeded_by(_SURELY_SAME_FACE_RATE)

    def quality(self, rows: np.ndarray) -> np.ndarray:
        """Return the quality of each picture, from 0 to 1.

        Parameters
        ----------
        rows : ndarray of shape (n, d)

        Returns
        -------
        ndarray of shape (n,)
        """
        return np.minimum(np.vecdot(rows, rows) / self.full_length**2, 1)

    def directions(self, rows: np.ndarray) -> np.ndarray:
        """Return rows as unit offsets from the centre.

        Parameters
        ----------
        rows : ndarray of shape (..., d)

        Returns
        -------
        ndarray of shape (..., d)
        """
        return _unit(_unit(rows) - self.centre)

    def compare(self, rows: np.ndarray, others: np.ndarray) -> np.ndarray:
        """Return the match scores between single pictures.

        Parameters
        ----------
        rows : ndarray of shape (n, d)
        others : ndarray of shape (k, d)

        Returns
        -------
        ndarray of shape (n, k)
        """
        cosines = self.directions(rows) @ self.directions(others).T
        return cosines * np.maximum.outer(self.quality(rows), self.quality(others))

    def _exceeded_by(self, share: float) -> float:
        return self.stranger_mean + self.stranger_spread * normal_quantile(share)

    def __sklearn_clone__(self) -> Self:
        return self


class Templates:
    """The manifolds of p people, with m poses each, arranged for scoring under a `calibration`."""

    def __init__(self, manifolds: list[OnlinePoseManifold], calibration: Calibration) -> None:
        self.calibration = calibration
        everyone = Subspaces.concatenate(each.subspaces_ for each in manifolds)
        means = everyone.means.reshape(len(manifolds), -1, everyone.means.shape[1])
        counts, spreads = (
            each.reshape(means.shape[:2]) for each in (everyone.counts, everyone.total_variances)
        )
        shares = counts / counts.sum(axis=1, keepdims=True)
        self._is_open = counts > 0
        squared_lengths = np.vecdot(shares, np.vecdot(means, means) + spreads)
        self._quality = np.minimum(squared_lengths / calibration.full_length**2, 1)
        n_views = np.array([each.n_samples_seen_ for each in manifolds])
        self._scale = 1 / (1 + calibration.view_gain * (1 - 1 / n_views))
        self._directions = calibration.directions(pose_templates(means, shares.astype(np.float32)))

    def scores(self, row: np.ndarray) -> np.ndarray:
        """Return the match scores ``(p, m)`` of `row`; minus infinity for a pose that someone lacks."""
        scale = self._scale * np.maximum(self._quality, self.calibration.quality(row))
        cosines = self._directions @ self.calibration.directions(row)
        return np.where(self._is_open, cosines * scale[:, None], -np.inf)


@dataclass(frozen=True, eq=False)
class TextureRule:
    """The log odds that the best match of a ``texture-1`` row is right: a logistic model of `match_cues`.

    Texture changes with the camera and the light, so unlike an embedding it is judged against the gallery.

    Attributes
    ----------
    weights : (2, n_cues)
        For a gallery of one, and of several. They put the threshold for video at zero.
    default_rate : float
        The share of strangers' single frames that pass zero.
    stranger_spread : float
        Of the normal distribution that fits the upper tail of their log odds.
    """

    weights: np.ndarray
    default_rate: float
    stranger_spread: float

    def threshold(self, false_accept_rate: float) -> float:
        """Return the log odds that this share of strangers' frames reach."""
        return self.stranger_spread * (
            normal_quantile(false_accept_rate) - normal_quantile(self.default_rate)
        )


def write_fitted(fitted: Calibration | TextureRule, kind: str) -> None:
    """Replace the numbers that are shipped for the columns `kind`."""
    values = {
        each.name: np.round(np.float64(getattr(fitted, each.name)), 5).tolist() for each in fields(fitted)
    }
    (CALIBRATIONS / f"{kind}.json").write_text(json.dumps(values) + "\n")


@functools.cache
def shipped(cls: type, kind: str) -> Any:
    """Return the `Calibration` or `TextureRule` that is shipped for the columns `kind`."""
    values = json.loads((CALIBRATIONS / f"{kind}.json").read_text())
    return cls(
        **{
            name: np.array(each, np.float32) if isinstance(each, list) else each
            for name, each in values.items()
        }
    )


def _unit(rows: np.ndarray) -> np.ndarray:
    return rows / (np.sqrt(np.vecdot(rows, rows))[..., None] + _TINY)
