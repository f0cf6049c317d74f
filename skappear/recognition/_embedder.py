"""SFace's embedding, as a scikit-learn transformer."""

from collections.abc import Iterable
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from ..features import CropTransformer, column_names, resized
from ..networks import WEIGHTS, sface
from ._calibration import Calibration, shipped

SFACE = "sface-1"


def sface_calibration() -> Calibration:
    """Return the calibration that is shipped for SFace's rows."""
    return shipped(Calibration, SFACE)


class SFaceEmbedder(CropTransformer):
    """Turn aligned colour faces into SFace's 128 numbers. Nothing is learned, so `fit` is optional.

    Crops are given as to `AppearanceFeatures`. They should come from `skappear.networks.sface.align`; other
    crops of a face work less well. A row's length falls with the picture's quality, so do not normalise it.

    Attributes
    ----------
    sha256_ : str
        Of the weights that it was fitted with. It refuses to go on with any others.

    References
    ----------
    Y. Zhong, W. Deng, J. Hu, D. Zhao, X. Li and D. Wen, "SFace: Sigmoid-Constrained Hypersphere Loss for
    Robust Face Recognition", IEEE Transactions on Image Processing, 2021.

    Examples
    --------
    >>> SFaceEmbedder().get_feature_names_out()[-1]
    'sface-1_127'
    """

    def fit(self, X: object = None, y: object = None) -> Self:
        """Load the weights, downloading them if need be, and note their hash.

        Parameters
        ----------
        X, y : None
            Ignored.

        Returns
        -------
        self
        """
        sface.SFace().load()
        self.sha256_ = WEIGHTS["sface"].sha256
        return self

    def transform(self, X: ArrayLike | Iterable[ArrayLike]) -> np.ndarray:
        """Embed each face.

        Parameters
        ----------
        X : stack or list of images
            Grey or BGR, of any sizes.

        Returns
        -------
        float32 ndarray of shape (n, 128)
        """
        if getattr(self, "sha256_", WEIGHTS["sface"].sha256) != WEIGHTS["sface"].sha256:
            raise ValueError("These faces were learned with other weights of SFace; upgrade skappear.")
        network, size = sface.SFace(), (sface.SIDE, sface.SIDE)
        return np.array([network.embed(resized(crop, size)) for crop in self._crops(X)])

    def get_feature_names_out(self, input_features: object = None) -> np.ndarray:
        """Return a name for each column, such as ``sface-1_0``.

        Parameters
        ----------
        input_features : None
            Ignored.

        Returns
        -------
        ndarray of shape (128,)
        """
        return column_names(SFACE, sface.N_FEATURES)
