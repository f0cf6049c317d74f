"""From points on the manifold back to images (DAM 3.3)."""

from collections.abc import Callable
from numbers import Integral
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import lstsq
from scipy.spatial.distance import cdist
from scipy.special import xlogy
from sklearn.base import BaseEstimator, MultiOutputMixin, RegressorMixin
from sklearn.utils import check_array, check_consistent_length, check_scalar

from .._kernel import kernel
from .._threads import one_blas_thread
from .._validation import check_choice, check_not_negative, check_positive, unchanged_on_error, validate_rows

# Each is signed so as to be positive definite under the side conditions.
_KERNELS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "thin-plate": lambda r: xlogy(r * r, r),
    "cubic": lambda r: r**3,
    "linear": lambda r: -r,
    "gaussian": lambda r: np.exp(-r * r),
}

# Both in units of the codes' spread. Interpolating between closer centres, or extrapolating along a thinner
# direction, would magnify the images' noise without limit.
_CLOSEST_CENTRES = 0.02
_THINNEST_DIRECTION = 1e-3


class RBFAppearanceDecoder(MultiOutputMixin, RegressorMixin, BaseEstimator):
    """Map codes to images with a radial basis function network (DAM equation 4).

    Each pixel is Σ c_i h(‖y − y_i‖) plus a linear polynomial in the code y, under the side conditions
    Σ c_i p_j(y_i) = 0. The images of repeated or nearly equal codes are averaged, and codes may lie in a
    plane, on a line or at one point.

    Parameters
    ----------
    kernel : {"thin-plate", "cubic", "linear", "gaussian"}, default="thin-plate"
    n_centres : int or None, default=300
        The most codes that become centres, chosen far apart; None for no limit. With fewer centres than
        codes the fit is by least squares.
    smoothing : float, default=1e-9
        The penalty on roughness. Near 0, the training images are reproduced.
    width : float, default=1.0
        The kernel's unit of length, as a share of the codes' root mean square distance from their mean.
    window : int, default=1000
        How many of the latest pairs `partial_fit` keeps.

    Attributes
    ----------
    centres_ : ndarray of shape (m, l)
    coef_ : ndarray of shape (m, pixels)
        The c of equation 4.
    polynomial_coef_ : ndarray of shape (1 + rank, pixels)
        Its d, for a constant and each direction in which the codes vary.

    References
    ----------
    .. [1] H. Lim, V. I. Morariu, O. I. Camps and M. Sznaier, "Dynamic Appearance Modeling for Human
       Tracking", CVPR 2006, section 3.3.

    Examples
    --------
    >>> from skappear import RBFAppearanceDecoder
    >>> decoder = RBFAppearanceDecoder().fit([[0], [1], [2]], [[0, 9], [4, 7], [8, 5]])
    >>> decoder.predict([[0.5]]).round(3)
    array([[2., 8.]])
    """

    def __init__(
        self,
        kernel: str = "thin-plate",
        *,
        n_centres: int | None = 300,
        smoothing: float = 1e-9,
        width: float = 1.0,
        window: int = 1000,
    ) -> None:
        self.kernel = kernel
        self.n_centres = n_centres
        self.smoothing = smoothing
        self.width = width
        self.window = window

    @one_blas_thread
    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Learn the images or vectors `y` from their codes `X`.

        Parameters
        ----------
        X : array-like of shape (n, l)
        y : array-like of shape (n, ...)

        Returns
        -------
        self
        """
        with unchanged_on_error(self):
            codes = validate_rows(self, X, reset=True, dtype=np.float64)
            self._learn(codes.copy(), _as_images(y, codes))
        return self

    @one_blas_thread
    def partial_fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Add pairs, and learn again from the latest `window` of them.

        Parameters
        ----------
        X : array-like of shape (n, l)
        y : array-like of shape (n, ...)

        Returns
        -------
        self
        """
        if not hasattr(self, "coef_"):
            return self.fit(X, y)
        codes = validate_rows(self, X, dtype=np.float64)
        images = _as_images(y, codes)
        if images.shape[1:] != self._images.shape[1:]:
            raise ValueError(f"The images' shape was {self._images.shape[1:]}; now it is {images.shape[1:]}.")
        codes, images = np.concatenate([self._codes, codes]), np.concatenate([self._images, images])
        with unchanged_on_error(self):
            self._learn(codes[-self.window :], images[-self.window :])
        return self

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Return the images of codes.

        Parameters
        ----------
        X : array-like of shape (n, l)

        Returns
        -------
        ndarray of shape (n, ...)
            Shaped like those learned.
        """
        codes = validate_rows(self, X, dtype=np.float64)
        pixels = self._radial(codes) @ self.coef_ + self._polynomial(codes) @ self.polynomial_coef_
        return pixels.reshape(len(codes), *self._images.shape[1:])

    def _learn(self, codes: np.ndarray, images: np.ndarray) -> None:
        self._check_parameters()
        self._codes, self._images = codes, images
        self._mean = codes.mean(axis=0)
        # The second term keeps rounding error in equal codes from passing for a spread.
        spread = max(np.sqrt(codes.var(axis=0).sum()), 1e-9 * np.abs(self._mean).max()) or 1.0
        self._unit = float(spread * self.width)
        _, extents, directions = np.linalg.svd((codes - self._mean) / spread, full_matrices=False)
        self._directions = directions[extents > _THINNEST_DIRECTION * np.sqrt(len(codes))].T / spread
        self.centres_ = codes[_far_apart(codes, self.n_centres or len(codes), _CLOSEST_CENTRES * spread)]

        # Every c that meets the side conditions is a combination of these columns.
        polynomial = self._polynomial(self.centres_)
        allowed = np.linalg.qr(polynomial, "complete")[0][:, polynomial.shape[1] :]
        roughness, size = allowed.T @ self._radial(self.centres_) @ allowed, allowed.shape[1]
        design = np.hstack([self._radial(codes) @ allowed, self._polynomial(codes)])
        root = np.linalg.cholesky(roughness + 1e-12 * (1 + roughness.trace()) * np.eye(size)).T
        system = np.vstack([design, np.sqrt(self.smoothing) * root @ np.eye(size, design.shape[1])])
        solver = lstsq(
            system, np.eye(len(system), len(codes)), 1e-10, check_finite=False, lapack_driver="gelsy"
        )[0]
        pixels = images.reshape(len(images), -1)
        self.coef_ = (allowed @ solver[:size]) @ pixels
        self.polynomial_coef_ = solver[size:] @ pixels

    def _radial(self, codes: np.ndarray) -> np.ndarray:
        return _KERNELS[self.kernel](cdist(codes, self.centres_) / self._unit)

    def _polynomial(self, codes: np.ndarray) -> np.ndarray:
        return np.column_stack([np.ones(len(codes)), (codes - self._mean) @ self._directions])

    def _check_parameters(self) -> None:
        check_choice(self.kernel, "kernel", _KERNELS)
        if self.n_centres is not None:
            check_scalar(self.n_centres, "n_centres", Integral, min_val=1)
        check_not_negative(self.smoothing, "smoothing")
        check_positive(self.width, "width")
        check_scalar(self.window, "window", Integral, min_val=1)


def _as_images(y: ArrayLike, codes: np.ndarray) -> np.ndarray:
    if y is None:
        raise ValueError("RBFAppearanceDecoder requires y to be passed, but the target y is None.")
    images = check_array(y, dtype=np.float64, ensure_2d=False, allow_nd=True, copy=True, input_name="y")
    check_consistent_length(codes, images)
    return images


@kernel
def _far_apart(codes: np.ndarray, limit: int, closest: float) -> np.ndarray:
    """Mark up to `limit` codes, each the furthest from those before, until that is within `closest`."""
    chosen, distances, latest = np.zeros(len(codes), np.bool_), np.full(len(codes), np.inf), 0
    for _ in range(limit):
        chosen[latest] = True
        for i in range(len(codes)):
            distance = 0.0
            for j in range(codes.shape[1]):
                distance += (codes[i, j] - codes[latest, j]) ** 2
            distances[i] = min(distances[i], distance)
        latest = int(distances.argmax())
        if distances[latest] <= closest**2:
            break
    return chosen
