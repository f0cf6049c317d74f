"""DAM figures 1 and 4 to 6: a gait's manifold, its dynamics and the images that they forecast."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from scipy.spatial.distance import pdist

from skappear import CFDynamicsIdentifier, DynamicAppearanceModel, RBFAppearanceDecoder
from skappear.viz import ForecastDisplay, GaitManifoldDisplay

from .._results import Results
from ..methods import HarmonicRegression, PolynomialTrend
from ._experiment import Claim, Section, comparison, scores_of
from ._figures import at_times, picture_rows

PUBLISHED, OURS = "as published", "our default"
_ACCELERATION, _MEAN, _MEAN_CODE = "constant acceleration", "mean image", "mean code"
_HARMONIC = "not in the paper: harmonic regression of each pixel"


def published_model(window: int | None = None, **changes: Any) -> DynamicAppearanceModel:
    """Return the model of DAM 6.1, with any `changes` to its identifier."""
    printed = CFDynamicsIdentifier(
        frequency="fft", degree=None, alternating=True, max_poles=0, method="joint"
    )
    dynamics = printed.set_params(**changes)
    return DynamicAppearanceModel(dynamics=dynamics, decoder=RBFAppearanceDecoder(), window=window)


def forecasters() -> dict[str, Any]:
    """Return the paper's model, our departures added one at a time, and the baselines."""
    constant: dict[str, Any] = {"degree": 0, "alternating": False}
    return {
        PUBLISHED: published_model(),
        "with a constant for z/(z + 1)": published_model(**constant),
        "and the frequency refined": published_model(**constant, frequency=None),
        "and a two-stage fit": published_model(**constant, frequency=None, method="two-stage"),
        OURS: DynamicAppearanceModel(),
        _ACCELERATION: published_model().set_params(dynamics=PolynomialTrend(2, n_samples=7)),
        _MEAN_CODE: published_model().set_params(dynamics=PolynomialTrend()),
        _MEAN: PolynomialTrend(),
        _HARMONIC: HarmonicRegression(),
    }


def gait_sections(results: Results) -> Iterator[Section]:
    """Yield figures 1, 4, 5 and 6 from the `forecasters`' results."""
    walks = sorted((run.case for run in results.by_method[PUBLISHED]), key=lambda walk: walk.name)
    models = [published_model().fit(walk.past) for walk in walks]
    shown = np.argsort(scores_of(results, PUBLISHED, "PSNR dB"))[len(walks) // 2]
    walk, model, n_learned = walks[shown], models[shown], len(walks[shown].past)
    forecasts = {run.method: _uint8(run.raw["images"]) for run in results.runs if run.case.name == walk.name}

    def beats(claim: str, baseline: str) -> list[Claim]:
        return [Claim.beats(f"{claim} ({m}).", results, m, baseline, "PSNR dB") for m in (PUBLISHED, OURS)]

    ahead = np.arange(len(walk.future))[1:12:2]
    rows = {"true": walk.future} | {method: forecasts[method] for method in (_ACCELERATION, PUBLISHED, OURS)}
    yield Section(
        "Figure 1: identified dynamics against constant acceleration",
        f"Each walk is learned from its first {n_learned} frames. As published, the frequency is a bin of "
        "the FFT, the first mode is z/(z + 1), one convex program fits everything and the decoder "
        "interpolates. Figures 1 and 4 to 6 show the median walk.",
        beats("Forecasts from identified dynamics deteriorate far less", _ACCELERATION),
        figures=[
            picture_rows(walk.name, {k: v[ahead] for k, v in rows.items()}, at_times(n_learned + ahead))
        ],
    )

    times, path = np.arange(0, n_learned, 6), Figure(figsize=(6, 4.5), layout="constrained")
    GaitManifoldDisplay.from_estimator(model, 0, ax=path.add_subplot(projection="3d"))
    yield Section(
        "Figure 4: the manifold of a walk",
        "The training frames and their three LLE coordinates, which figure 5 shows against time.",
        [
            Claim.exceeds(
                "The walk is periodic on the manifold.",
                "The codes' best autocorrelation",
                [_periodicity(each.codes_) for each in models],
                0.5,
            ),
            Claim.exceeds(
                "The embedding keeps the frames' order in time.",
                "Distance between any two codes, over that between consecutive ones",
                [_continuity(each.codes_) for each in models],
                1.0,
            ),
        ],
        figures=[picture_rows(walk.name, {"true": walk.past[times]}, at_times(times)), path],
    )

    series = Figure(figsize=(9, 5.5), layout="constrained")
    axes = list(series.subplots(3, sharex=True))
    ForecastDisplay.from_estimator(model, len(walk.future), following=walk.future, axes=axes)
    inside, radii = np.transpose([_bounds(m, case.future) for m, case in zip(models, walks, strict=True)])
    errors = {m: scores_of(results, m, "code error") for m in (PUBLISHED, OURS, _MEAN_CODE)}
    yield Section(
        "Figure 5: identification and prediction",
        "The coordinates, which have unit variance, and the published model's forecast of the frames that "
        f"followed. Its worst-case bounds are wide: ±{np.mean(radii):.1f} on average over the walks, "
        "and are cut off where they leave the plot.",
        [
            *(
                Claim.exceeds(
                    f"CF interpolation predicts the coordinates ({method}).",
                    "Fall in RMS error from that of their mean",
                    errors[_MEAN_CODE] - errors[method],
                )
                for method in (PUBLISHED, OURS)
            ),
            Claim.exceeds(
                "It bounds the prediction's error.", "Share of codes within the bounds", inside, 0.99
            ),
        ],
        figures=[series],
    )

    clip = np.concatenate([walk.past, walk.future])
    times, usual = np.arange(min(len(clip), 79))[::6], DynamicAppearanceModel().fit(walk.past)
    rows = {"true": clip[times], PUBLISHED: _uint8(model.predict(times)), OURS: _uint8(usual.predict(times))}
    decoded = [
        _rms(case.past.mean(axis=0) - case.future) - _rms(_decoded(each, case.future) - case.future)
        for each, case in zip(models, walks, strict=True)
    ]
    yield Section(
        "Figure 6: the generated walk",
        f"Decoded from the model's states: interpolated before t = {n_learned}, and predicted from then on. "
        "The table adds our departures from the paper one at a time.",
        [
            Claim.exceeds(
                "The RBF network recovers unseen appearances from their codes.",
                "Fall in RMS error, in grey levels, from that of the mean image",
                decoded,
            ),
            *beats("Predicted appearances are accurate: better than the mean image", _MEAN),
            Claim.beats(
                "Not the paper's claim: the manifold forecasts better than each pixel's own harmonics.",
                *(results, OURS, _HARMONIC, "PSNR dB"),
            ),
        ],
        comparison(results, "PSNR dB", "image error"),
        [picture_rows(walk.name, rows, at_times(times))],
    )


def _periodicity(codes: np.ndarray) -> float:
    """Return the highest correlation of `codes` with themselves, at a lag after it has been negative."""
    lags = range(1, 2 * len(codes) // 3)
    correlations = np.array([np.corrcoef(codes[lag:].ravel(), codes[:-lag].ravel())[0, 1] for lag in lags])
    return float(correlations[np.cumsum(correlations < 0) > 0].max(initial=0))


def _continuity(codes: np.ndarray) -> float:
    return float(pdist(codes).mean() / np.linalg.norm(np.diff(codes, axis=0), axis=1).mean())


def _bounds(model: DynamicAppearanceModel, following: np.ndarray) -> tuple[float, float]:
    """Return the share of the codes `following` that the worst-case bounds hold, and their mean radius."""
    lower, upper = model.dynamics_.forecast_bounds(len(following))
    codes, noise = model.transform(following), model.dynamics_.noise_bound_
    return float(np.mean((lower - noise <= codes) & (codes <= upper + noise))), float(
        np.mean(upper - lower) / 2
    )


def _decoded(model: DynamicAppearanceModel, crops: np.ndarray) -> np.ndarray:
    return model.inverse_transform(model.transform(crops))


def _rms(values: np.ndarray) -> float:
    return float(np.sqrt(np.mean(np.square(values))))


def _uint8(images: np.ndarray) -> np.ndarray:
    return images.clip(0, 255).round().astype(np.uint8)
