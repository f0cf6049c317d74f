"""Forecasts that know nothing of gait."""

from typing import Self

import numpy as np
from numpy.polynomial import polynomial
from sklearn.base import BaseEstimator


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
