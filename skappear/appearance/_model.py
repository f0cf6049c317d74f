"""The dynamic appearance model of DAM section 3: embed, identify, decode."""

from numbers import Integral
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, TransformerMixin, clone
from sklearn.utils import check_array, check_scalar
from sklearn.utils.validation import check_is_fitted

from .._threads import one_blas_thread
from .._validation import unchanged_on_error
from ..dynamics import CFDynamicsIdentifier
from ..geometry import is_image
from ._decoder import RBFAppearanceDecoder
from ._embedding import FrozenEmbedding, is_still

_FEWEST_FRAMES = 8
# The shortest is the paper's; the longest is all that `CFDynamicsIdentifier` takes by default.
_SHORTEST_WINDOW, _LONGEST_WINDOW = 37, 400
# Frames more than this many windows before the latest are dropped, however few are left.
_OLDEST_WINDOWS = 4
# A model refitted on every frame would absorb any change, so the latest frames are tested against a model
# that has not seen them. Each test solves convex programs.
_TESTED_FRAMES = 24
_FRAMES_BETWEEN_TESTS = 4
# A forecast code is never exact, so the mean of the frames near it is a better guess than any one of them.
_SMOOTHING = 1.5
# No two strides are alike: codes are allowed this much noise, however regular the last few were.
_MIN_NOISE = 0.25
# The paper's, and the third, which the embedding's last axis often follows.
_HARMONICS = (0.5, 1, 2, 3, 4)


class DynamicAppearanceModel(TransformerMixin, BaseEstimator):
    """Learn how a walker's image changes, and forecast the images to come.

    Frames are embedded in a few dimensions, the codes' dynamics are identified, and forecast codes are
    decoded to images. Frames that differ only by noise give a still model.

    Parameters
    ----------
    embedding : estimator, optional
        Anything with `fit_transform`, such as `Isomap` or `SpectralEmbedding`; LLE by default.
    n_components : int, default=3
        Dimensions of the default embedding.
    n_neighbors : int, default=6
        Of the default embedding, and for encoding new frames with any.
    dynamics : CFDynamicsIdentifier, optional
        By default it has no ramp, and solves its convex program only for bounds and tests.
    decoder : RBFAppearanceDecoder, optional
        By default a smoothed one.
    window : int, optional
        How many of the latest frames are used; by default as many as the first fit had, from 37 to 400.

    Attributes
    ----------
    codes_ : ndarray of shape (n, l)
        Of the frames in the window, with about unit variance.
    times_ : ndarray of shape (n,)
        Those frames' indices.
    dynamics_ : CFDynamicsIdentifier
        Its time 0 is ``times_[0]``.
    decoder_ : RBFAppearanceDecoder
    is_still_ : bool
    n_invalidations_ : int
        How often `partial_fit` has found that the model no longer held, and begun a new one.

    References
    ----------
    .. [1] H. Lim, V. I. Morariu, O. I. Camps and M. Sznaier, "Dynamic Appearance Modeling for Human
       Tracking", CVPR 2006, section 3.

    Examples
    --------
    >>> import numpy as np
    >>> from skappear import DynamicAppearanceModel
    >>> frames = np.sin(0.4 * np.arange(50)[:, None] + np.arange(20))
    >>> model = DynamicAppearanceModel().fit(frames[:37])
    >>> round(model.dynamics_.frequency_, 2), model.forecast(13).shape
    (0.4, (13, 20))
    """

    def __init__(
        self,
        embedding: BaseEstimator | None = None,
        *,
        n_components: int = 3,
        n_neighbors: int = 6,
        dynamics: CFDynamicsIdentifier | None = None,
        decoder: RBFAppearanceDecoder | None = None,
        window: int | None = None,
    ) -> None:
        self.embedding = embedding
        self.n_components = n_components
        self.n_neighbors = n_neighbors
        self.dynamics = dynamics
        self.decoder = decoder
        self.window = window

    @one_blas_thread
    def fit(self, X: ArrayLike, y: None = None, *, times: ArrayLike | None = None) -> Self:
        """Learn from crops of one size.

        Parameters
        ----------
        X : array-like of shape (n, h, w), (n, h, w, 3) or (n, d)
        y : None
            Ignored, as by any transformer.
        times : array-like of shape (n,), optional
            Increasing frame indices, if some frames were missed; by default each follows the last.

        Returns
        -------
        self
        """
        frames = _as_stack(X)
        if len(frames) < self._min_frames():
            raise ValueError(f"At least {self._min_frames()} frames are needed; got n_samples={len(frames)}.")
        return self._start(frames, times)

    @one_blas_thread
    def partial_fit(self, X: ArrayLike, y: None = None, *, times: ArrayLike | None = None) -> Self:
        """Learn from the next crop or crops.

        Once a whole window has been seen the embedding is frozen, and the dynamics and the decoder follow
        the latest window. If the dynamics are invalidated, all three start again from the last few frames.

        Parameters
        ----------
        X : array-like
            One crop or several, shaped like those learned.
        y : None
            Ignored, as by any transformer.
        times : array-like of shape (n,), optional
            Increasing frame indices, if some frames were missed; by default each follows the last.

        Returns
        -------
        self
        """
        if not hasattr(self, "codes_"):
            return self._start(_as_stack(X), times)
        rows = self._as_rows(X)
        indices = _as_times(times, len(rows), self.times_[-1] + 1)
        with unchanged_on_error(self):
            for i in range(0, len(rows), _FRAMES_BETWEEN_TESTS):
                self._append(rows[i : i + _FRAMES_BETWEEN_TESTS], indices[i : i + _FRAMES_BETWEEN_TESTS])
        return self

    def transform(self, X: ArrayLike) -> np.ndarray:
        """Return the codes of crops.

        Parameters
        ----------
        X : array-like
            One crop or several, shaped like those learned.

        Returns
        -------
        ndarray of shape (n, l)
        """
        rows = self._as_rows(X)
        return self._embedding.encode(rows)

    def inverse_transform(self, X: ArrayLike) -> np.ndarray:
        """Return the images of codes.

        Parameters
        ----------
        X : array-like of shape (n, l)

        Returns
        -------
        ndarray of shape (n, *image_shape_)
            Floats within the range of the crops.
        """
        check_is_fitted(self)
        return self.decoder_.predict(X).clip(self._darkest, self._brightest).reshape(-1, *self.image_shape_)

    def predict(self, times: ArrayLike) -> np.ndarray:
        """Return the images expected at any times.

        Parameters
        ----------
        times : array-like of shape (n,)
            Frame indices, which may be fractional.

        Returns
        -------
        ndarray of shape (n, *image_shape_)
            Floats within the range of the crops.
        """
        check_is_fitted(self)
        return self._decode_forecast(self.dynamics_.predict(np.asarray(times) - self.times_[0]))

    def forecast(self, n_steps: int) -> np.ndarray:
        """Return the next images.

        Parameters
        ----------
        n_steps : int

        Returns
        -------
        ndarray of shape (n_steps, *image_shape_)
            Floats within the range of the crops.
        """
        check_is_fitted(self)
        check_scalar(n_steps, "n_steps", Integral, min_val=1)
        return self._decode_forecast(self.dynamics_.forecast(n_steps))

    @one_blas_thread
    def is_consistent(self, X: ArrayLike) -> bool:
        """Whether crops, as the next frames, fit the model.

        Parameters
        ----------
        X : array-like
            One crop or several, shaped like those learned.

        Returns
        -------
        bool
            False refutes it, as in `CFDynamicsIdentifier.is_consistent`.
        """
        rows = self._as_rows(X)
        if self.is_still_:
            return is_still(np.vstack([self._rows, rows]))
        return self.dynamics_.is_consistent(self._embedding.encode(rows))

    def _decode_forecast(self, codes: np.ndarray) -> np.ndarray:
        # Beyond the codes seen, the decoder extrapolates to images that nobody looks like.
        return self.inverse_transform(codes.clip(self.codes_.min(axis=0), self.codes_.max(axis=0)))

    def _min_frames(self) -> int:
        check_scalar(self.n_neighbors, "n_neighbors", Integral, min_val=1)
        return max(_FEWEST_FRAMES, check_scalar(self.n_components, "n_components", Integral, min_val=1) + 2)

    def _start(self, frames: np.ndarray, times: ArrayLike | None) -> Self:
        with unchanged_on_error(self):
            if self.window is None:
                self.window_ = min(max(len(frames), _SHORTEST_WINDOW), _LONGEST_WINDOW)
            else:
                self.window_ = check_scalar(self.window, "window", Integral, min_val=self._min_frames())
            rows = frames.reshape(len(frames), -1)
            self.image_shape_, self.n_features_in_, self.n_invalidations_ = frames.shape[1:], rows.shape[1], 0
            self.decoder_ = self.decoder or RBFAppearanceDecoder(smoothing=_SMOOTHING)
            self._keep(rows, _as_times(times, len(rows), 0))
            self._identify()
        return self

    def _keep(self, rows: np.ndarray, times: np.ndarray) -> None:
        """Hold the latest window of frames. A long gap ends it, since the gait's phase is lost by then."""
        span = min(_OLDEST_WINDOWS * self.window_, _LONGEST_WINDOW)
        recent = np.flatnonzero(times > times[-1] - span)[-self.window_ :]
        self._rows, self.times_ = rows[recent], times[recent]

    def _identify(self) -> None:
        """Fit the embedding to the frames held, and then the rest."""
        rows = self._rows
        # A given embedding may need more frames than a model that has just begun again holds.
        n_neighbors = getattr(self.embedding, "n_neighbors", None) or 0
        embedding = self.embedding if len(rows) > 2 * n_neighbors else None
        self.is_still_ = len(rows) < self._min_frames() or is_still(rows)
        size = getattr(self.embedding, "n_components", None) or self.n_components
        if self.is_still_:
            self._embedding = FrozenEmbedding(rows, np.zeros((len(rows), size)), self.n_neighbors)
        else:
            self._embedding = FrozenEmbedding.learn(rows, embedding, size, self.n_neighbors)
        self.codes_, self._untested = self._embedding.codes, 0
        # The tests' reference: the codes of the window before those under test.
        self._history, self._n_trusted = np.column_stack([self.times_, self.codes_]), len(rows)
        self._refit()

    def _refit(self) -> None:
        self.dynamics_ = self._dynamics(self.codes_, self.times_)
        self.decoder_ = clone(self.decoder_).fit(self.codes_, self._rows)
        self._darkest, self._brightest = float(self._rows.min()), float(self._rows.max())

    def _dynamics(self, codes: np.ndarray, times: np.ndarray) -> CFDynamicsIdentifier:
        default = CFDynamicsIdentifier(
            harmonics=_HARMONICS, degree=0, max_poles=0, method="parametric", min_noise=_MIN_NOISE
        )
        dynamics = default if self.dynamics is None else clone(self.dynamics)
        return dynamics.fit(_with_gaps(codes, times - times[0]))

    def _append(self, rows: np.ndarray, times: np.ndarray) -> None:
        self._keep(np.vstack([self._rows, rows]), np.append(self.times_, times))
        is_filling = len(self._embedding.rows) < self.window_ or len(self._rows) < self._min_frames()
        if is_filling or (self.is_still_ and is_still(self._rows)):
            self._identify()
        elif self.is_still_:
            self._begin_again()
        else:
            self._follow(rows, times)

    def _follow(self, rows: np.ndarray, times: np.ndarray) -> None:
        """Encode new frames with the frozen embedding, and refit the rest unless they invalidate it."""
        self._history = np.vstack([self._history, np.column_stack([times, self._embedding.encode(rows)])])
        self._untested += len(rows)
        if self._untested >= _FRAMES_BETWEEN_TESTS and not self._passes_test():
            self._begin_again()
        else:
            self.codes_ = self._history[-len(self._rows) :, 1:]
            self._refit()

    def _begin_again(self) -> None:
        self.n_invalidations_ += 1
        self._keep(self._rows[-self._min_frames() :], self.times_[-self._min_frames() :])
        self._identify()

    def _passes_test(self) -> bool:
        """Test the latest codes against dynamics identified from the window before them."""
        split = max(self._n_trusted, len(self._history) - _TESTED_FRAMES)
        older, newer = self._history[:split][-self.window_ :], self._history[split:]
        self._history, self._n_trusted, self._untested = np.vstack([older, newer]), len(older), 0
        older = older[older[:, 0] > older[-1, 0] - _LONGEST_WINDOW]
        reference = self._dynamics(older[:, 1:], older[:, 0])
        return reference.is_consistent(_with_gaps(newer[:, 1:], newer[:, 0] - older[-1, 0] - 1))

    def _as_rows(self, X: ArrayLike) -> np.ndarray:
        check_is_fitted(self)
        is_one = len(self.image_shape_) > 1 and np.shape(X) == tuple(self.image_shape_)
        frames = _as_stack(np.asarray(X)[None] if is_one else X, self.image_shape_)
        if frames.shape[1:] != tuple(self.image_shape_):
            raise ValueError(
                f"X has {frames[0].size} features, but {type(self).__name__} is expecting "
                f"{self.n_features_in_} features as input: crops {self.image_shape_}, not {frames.shape[1:]}."
            )
        return frames.reshape(len(frames), -1)


def _as_stack(X: ArrayLike, shape: tuple[int, ...] | None = None) -> np.ndarray:
    if isinstance(X, list | tuple) and len(shapes := {np.shape(crop) for crop in X}) > 1:
        raise ValueError(f"The crops have {len(shapes)} different shapes; resize them to one.")
    frames = check_array(X, dtype=np.float64, allow_nd=True, force_writeable=True, input_name="X")
    return frames[None] if shape is None and frames.ndim == 3 and is_image(frames) else frames


def _as_times(times: ArrayLike | None, count: int, earliest: int) -> np.ndarray:
    if times is None:
        return earliest + np.arange(count)
    given = np.atleast_1d(np.asarray(times, dtype=float))
    if given.shape != (count,) or not (np.diff(given, prepend=earliest - 1) >= 1).all() or (given % 1).any():
        raise ValueError(f"times must be {count} increasing whole frame indices, from {earliest} up.")
    return given.astype(int)


def _with_gaps(codes: np.ndarray, indices: np.ndarray) -> np.ndarray:
    """Return `codes` as the rows `indices` of a record whose other rows are missing."""
    record = np.full((int(indices[-1]) + 1, codes.shape[1]), np.nan)
    record[indices.astype(int)] = codes
    return record
