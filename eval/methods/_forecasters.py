"""Baselines for a gait's forecast."""

from typing import Self

import numpy as np
from numpy.polynomial import polynomial
from sklearn.base import BaseEstimator

from skappear import CFDynamicsIdentifier
from skappear.dynamics import Basis


class PolynomialTrend(BaseEstimator):
    """Extend the polynomial of `degree` that fits the last `n_samples`, or all of them.

    It forecasts images directly, or codes as the `dynamics` of a `DynamicAppearanceModel`.
    """

    def __init__(self, degree: int = 0, n_samples: int | None = None) -> None:
        self.degree = degree
        self.n_samples = n_samples

    def fit(self, X: np.ndarray, y: None = None) -> Self:
        recent = X[-(self.n_samples or len(X)) :]
        self.shape_ = X.shape[1:]
        times = np.arange(-len(recent), 0)
        self.coefficients_ = polynomial.polyfit(times, recent.reshape(len(recent), -1), self.degree)
        return self

    def forecast(self, n_steps: int) -> np.ndarray:
        return polynomial.polyval(np.arange(n_steps), self.coefficients_).T.reshape(n_steps, *self.shape_)


class HarmonicRegression(BaseEstimator):
    """Fit each pixel with a constant and `harmonics` of one frequency, by least squares: no manifold at all.

    The frequency is the one that best fits the images' first `n_components` principal components.
    """

    def __init__(self, harmonics: tuple[float, ...] = (1, 2), n_components: int = 8) -> None:
        self.harmonics = harmonics
        self.n_components = n_components

    def fit(self, X: np.ndarray, y: None = None) -> Self:
        rows = X.reshape(len(X), -1).astype(float)
        left, values, _ = np.linalg.svd(rows - rows.mean(axis=0), full_matrices=False)
        search = CFDynamicsIdentifier(harmonics=self.harmonics, degree=0, max_poles=0, method="parametric")
        frequency = search.fit((left * values)[:, : self.n_components]).frequency_
        self.basis_ = Basis(len(X), frequency=frequency, harmonics=tuple(self.harmonics) if frequency else ())
        self.coefficients_ = np.linalg.lstsq(self.basis_.design(len(X)), rows)[0]
        self.shape_, self.range_ = X.shape[1:], (rows.min(), rows.max())
        return self

    def forecast(self, n_steps: int) -> np.ndarray:
        rows = self.basis_.responses(self.basis_.n_samples + np.arange(n_steps)) @ self.coefficients_
        return rows.clip(*self.range_).reshape(n_steps, *self.shape_)
