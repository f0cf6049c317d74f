"""Fitting what recognition knows of faces in general: a pose prior, and an embedder's calibration."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import cv2
import numpy as np
from numpy.typing import ArrayLike

from .._validation import validate_per_row
from ..features import AppearanceFeatures
from ..geometry import as_frame
from ..manifold import FACE_POSES, OnlinePoseManifold, PosePrior
from ._calibration import Calibration, normal_quantile

_POSES = np.array(FACE_POSES)
_MIRRORED_POSES = _POSES[[0, 2, 1, 3, 4]]

# This share of ordinary photos counts as less than full quality.
_POOR_SHARE = 0.1
_TAIL_SHARES = np.geomspace(0.05, 0.0003, 12)
_LEAST_PEOPLE, _LEAST_WITH_SEVERAL = 20, 5


def fit_face_prior(
    features: AppearanceFeatures,
    crops: Iterable[ArrayLike],
    pose: ArrayLike,
    subject: ArrayLike,
    citation: str = "",
) -> PosePrior:
    """Return the prior of face crops and their mirror images.

    Parameters
    ----------
    features : AppearanceFeatures
    crops : images
    pose : array-like of shape (n,)
        0 to 4 for frontal, left, right, up and down.
    subject : array-like of shape (n,)
        Whose face each crop shows.
    citation : str, optional
        Credit for the data.

    Returns
    -------
    PosePrior
    """
    images = [as_frame(crop) for crop in crops]
    rows = features.transform([*images, *(image[:, ::-1] for image in images)])
    indices = np.asarray(pose)
    if indices.dtype.kind not in "iu" or not np.isin(indices, range(len(_POSES))).all():
        raise ValueError(f"pose holds indices into {_POSES.tolist()}; got {np.unique(indices).tolist()}.")
    poses = np.concatenate([_POSES[indices], _MIRRORED_POSES[indices]])
    manifold = OnlinePoseManifold().fit(rows, poses, subject=np.tile(subject, 2))
    return manifold.to_prior(features.recipe, citation)


def fit_calibration(embedder: Any, crops: Iterable[ArrayLike], subject: ArrayLike) -> Calibration:
    """Return what the scores of `embedder` mean, measured on people who will not be enrolled.

    Parameters
    ----------
    embedder : transformer
        From crops to rows.
    crops : images
        Ordinary photos of faces, cut as the embedder will meet them. Use hundreds of people if you can.
    subject : (n,)
        Whose face each shows: at least 20 people, five of them in several photos.

    Returns
    -------
    Calibration
    """
    from sklearn.linear_model import LogisticRegression

    images, rng = [as_frame(crop) for crop in crops], np.random.default_rng(0)
    _, person, counts = np.unique(
        validate_per_row(subject, len(images), "subject"), return_inverse=True, return_counts=True
    )
    if len(counts) < _LEAST_PEOPLE or (counts > 1).sum() < _LEAST_WITH_SEVERAL:
        raise ValueError(
            f"A calibration needs {_LEAST_PEOPLE} people, {_LEAST_WITH_SEVERAL} of them in several photos; "
            f"got {len(counts)} and {(counts > 1).sum()}."
        )
    rows, poor = (
        np.asarray(embedder.transform(each), np.float32)
        for each in (images, [degraded(image, rng) for image in images])
    )
    lengths = np.linalg.norm(rows, axis=1)
    centre = np.average(rows / lengths[:, None], axis=0, weights=1 / counts[person]).astype(np.float32)
    calibration = Calibration(centre, float(np.quantile(lengths, _POOR_SHARE)))

    is_same, several = person[:, None] == person, np.flatnonzero(counts > 1)
    mean, spread = upper_tail(calibration.compare(rows, rows)[~is_same])
    means = np.array([rows[person == k].mean(axis=0) for k in several])
    # The same people, by their mean and by their single photos.
    against = (
        np.quantile(calibration.compare(rows, others)[person[:, None] != owners], 0.999)
        for others, owners in ((means, several), (rows[counts[person] > 1], person[counts[person] > 1]))
    )
    view_gain = max(next(against) / next(against) - 1, 0) / (1 - np.mean(1 / counts[several]))

    # Odds are fitted with poor pictures too, where doubt is commonest; never a photo against its own copy.
    pairs = np.tile(~np.eye(len(rows), dtype=bool), (2, 1))
    scores = calibration.compare(np.vstack([rows, poor]), rows)[pairs]
    odds = LogisticRegression(C=np.inf, class_weight="balanced")
    odds.fit(scores[:, None], np.tile(is_same, (2, 1))[pairs])
    return replace(
        calibration,
        view_gain=float(view_gain),
        stranger_mean=mean,
        stranger_spread=spread,
        gain=float(odds.coef_.item()),
    )


def upper_tail(scores: np.ndarray, weights: np.ndarray | None = None) -> tuple[float, float]:
    """Return the mean and spread of the normal distribution that best fits the highest twentieth."""
    quantiles = np.quantile(scores, 1 - _TAIL_SHARES, weights=weights, method="inverted_cdf")
    spread, mean = np.polyfit([normal_quantile(share) for share in _TAIL_SHARES], quantiles, 1)
    return float(mean), float(spread)


def degraded(crop: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return `crop` made dark and noisy, blurred, or small, at random."""
    size = crop.shape[1::-1]
    image: np.ndarray = crop.astype(np.float32)
    match rng.integers(3):
        case 0:
            image = image * rng.uniform(0.05, 0.3) + rng.normal(0, rng.uniform(1, 6), image.shape)
        case 1:
            image = cv2.GaussianBlur(image, (0, 0), size[0] * rng.uniform(0.015, 0.05))
        case _:
            side = int(rng.integers(12, 28))
            image = cv2.resize(image, (side, side), interpolation=cv2.INTER_AREA)
            image = cv2.resize(image + rng.normal(0, rng.uniform(1, 6), image.shape), size)
    return image.clip(0, 255).astype(np.uint8)
