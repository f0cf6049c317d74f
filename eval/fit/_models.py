"""Fits each part of an association to labelled decisions, with scikit-learn."""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy.special import expit
from sklearn.linear_model import LogisticRegression, Ridge

from skappear.tracking import CUES, Association, Linear

from ._episodes import Samples

# Regularisation, for standardised cues and weights that sum to one.
_CLASSIFIER_PENALTY, _REGRESSOR_PENALTY = 4e-3, 0.1
_MAX_ROWS = 1500  # from one episode
# An error in a box counts less and less beyond this, as it does in the overlap.
_HUBER_ERROR = 0.08
# The least that it counts against a return to have been seen beside the target. Few videos show a twin, and
# a tracker that strays takes the target itself for a bystander, so a free fit can drop the cue.
_BYSTANDER_WEIGHT = -1.5


def _signs(favouring: str, opposing: str, either: str = "") -> dict[str, float]:
    return (
        dict.fromkeys(favouring.split(), 1)
        | dict.fromkeys(opposing.split(), -1)
        | dict.fromkeys(either.split(), np.nan)
    )


# The way in which each cue may count. With so few videos, a weight of the wrong sign is an accident of them.
_LOOKS = "likeness familiarity match colour manifold movement verified agreement novelty change"
_DOUBTS = (
    "distance steady_misfit odd_match odd_colour odd_manifold surprise rival bystander claim "
    "nearest swerve resized steady_distance"
)
_SIGNS = {
    "detection": _signs(
        "overlap likeness striking familiarity score",
        "distance misfit remoteness rise tentative departed",
        "uncertainty hidden absence inside established",
    ),
    "carry": _signs("similarity history score inside", "missed missed_for"),
    "follow": _signs(_LOOKS, f"{_DOUBTS} remoteness impostor origin", "proposed steady subtracted"),
    "return": _signs(
        f"{_LOOKS} absence steady_heading mean_verified mean_novelty",
        f"{_DOUBTS} steady_origin crowded_origin clutter impostor still_distance moving_rival",
        "proposed steady subtracted",
    ),
}
# What the first round is tracked with.
_UNFITTED = {
    "detection": (
        3.0,
        {
            f"{name}{when}": weight
            for name, weight in (("distance", -3), ("misfit", -2), ("likeness", 3))
            for when in ("", " if gone")
        },
    ),
    "carry": (-3.0, {"similarity": 6, "missed_for": -1}),
    "follow": (
        4.5,
        {"movement": 1, "match": 2, "colour": 2, "manifold": 1, "likeness": 1, "verified": 3, "distance": -2},
    ),
    "return": (
        2.0,
        {
            "match": 2,
            "movement": 1,
            "familiarity": 4,
            "manifold": 1,
            "verified": 3,
            "origin": -1,
            "bystander": -2,
        },
    ),
    **dict.fromkeys(("shift", "scale", "aspect"), (0.0, {})),
}


def unfitted() -> Association:
    """Return a naive association, which owes nothing to any footage."""
    parts = {}
    for part in CUES:
        bias, weights = _UNFITTED[part.removeprefix("verified ")]
        parts[part] = {"weights": weights, "bias": bias}
    return Association.from_dict({"parts": parts, "settings": {}})


def fit_parts(
    episodes: Sequence[Mapping[str, Samples]], start: Association, prior: float = 0.0
) -> Association:
    """Return `start` with every part for which the `episodes` have samples fitted anew.

    The share `prior` of each answer is what `start` itself says.
    """
    parts = dict(start.parts)
    for part in CUES:
        if samples := [each[part] for each in episodes if part in each]:
            if part.endswith(("follow", "return")):
                samples = [kind for each in samples for kind in _by_kind(each, CUES[part])]
            # Few pairs are of someone who has gone, and those have weights of their own.
            cues, answers, weights = _pool(samples, _MAX_ROWS * (4 if part == "detection" else 1))
            signs, said = _SIGNS.get(part.removeprefix("verified ")), start.parts[part](cues)
            answers += prior * ((said if signs is None else expit(said)) - answers)
            if signs is None:
                parts[part] = _regress(cues, answers, weights)
            elif 0 < weights @ answers < 1 - 1e-6:
                parts[part] = _classify(
                    cues,
                    answers,
                    weights,
                    np.array([signs.get(name.removesuffix(" if gone"), 0) for name in CUES[part]]),
                )
            if part.endswith("return"):
                parts[part] = _wary_of_bystanders(parts[part])
    return Association(parts, start.settings)


def _wary_of_bystanders(part: Linear) -> Linear:
    """Return the `part` that decides on returns, with enough weight against a known look-alike."""
    most = np.where(np.array(CUES["return"]) == "bystander", _BYSTANDER_WEIGHT, np.inf)
    return part._replace(weights=np.minimum(part.weights, most))


def _by_kind(samples: Samples, names: Sequence[str]) -> list[Samples]:
    """Pool the right, the wrong near the forecast and the wrong elsewhere apart, so that each counts.

    A return or an occlusion's onset lasts a few frames, beside hundreds in which nothing is at stake.
    """
    kinds = np.where(samples.answers > 0.5, 0, 1 + (samples.cues[:, names.index("remoteness")] > 0.4))
    return [Samples(*(column[kinds == kind] for column in samples)) for kind in np.unique(kinds)]


def _pool(samples: Sequence[Samples], max_rows: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return cues, answers and weights. Frames of one episode are much alike, so a long one counts less."""
    random, chosen = np.random.default_rng(0), []
    for cues, answers in samples:
        rows = random.permutation(len(cues))[:max_rows]
        chosen.append((cues[rows], answers[rows], np.full(len(rows), np.sqrt(len(cues)) / len(rows))))
    cues, answers, weights = map(np.concatenate, zip(*chosen, strict=True))
    return cues.astype(float), answers.astype(float), weights / weights.sum()


def _classify(cues: np.ndarray, answers: np.ndarray, weights: np.ndarray, signs: np.ndarray) -> Linear:
    """Fit a logistic regression, dropping cues until those that are left have their `signs`."""
    mean, scale = cues.mean(axis=0), cues.std(axis=0) + 0.02
    # A soft answer is the same row twice, as a yes and as a no.
    shares = np.concatenate([weights * answers, weights * (1 - answers)])
    rows, is_yes = np.tile((cues - mean) / scale, (2, 1))[shares > 0], np.flatnonzero(shares > 0) < len(cues)
    model, used = LogisticRegression(C=1 / _CLASSIFIER_PENALTY, solver="newton-cholesky"), signs != 0
    while True:
        slopes = np.zeros(len(signs))
        slopes[used] = (
            model.fit(rows[:, used], is_yes, sample_weight=shares[shares > 0]).coef_[0] / scale[used]
        )
        agreement = np.nan_to_num(slopes * scale * signs)
        if agreement.min() >= 0:
            return Linear(slopes, float(model.intercept_[0] - mean @ slopes))
        used[agreement.argmin()] = False


def _regress(cues: np.ndarray, answers: np.ndarray, weights: np.ndarray) -> Linear:
    """There is no intercept: in the tracker's loop it would add up to a drift."""
    scale, errors = np.sqrt(weights @ cues**2) + 1e-3, answers
    rows, model = cues / scale, Ridge(_REGRESSOR_PENALTY, fit_intercept=False, positive=True)
    for _ in range(2):
        robust = weights / np.maximum(np.abs(errors) / _HUBER_ERROR, 1)
        # The normal equations' square root has the same solution, in far fewer rows.
        root = np.linalg.cholesky(rows.T @ (rows * robust[:, None]) + 1e-9 * np.eye(len(scale)))
        model.fit(root.T, np.linalg.solve(root, rows.T @ (robust * answers)))
        errors = answers - model.predict(rows)
    return Linear(model.coef_ / scale, 0.0)
