"""A display of a pose manifold, in the manner of scikit-learn's (LK figures 3 and 4)."""

import math
from typing import Self

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from sklearn.utils.validation import check_is_fitted

from ..manifold import OnlinePoseManifold

# Beyond this many poses, the transition probabilities no longer fit in their cells.
_MOST_ANNOTATED = 8


class PoseManifoldDisplay:
    """Each pose's mean and leading components as pictures, beside the transitions between poses.

    Parameters
    ----------
    means : ndarray of shape (m, h, w)
    components : ndarray of shape (m, k, h, w)
    transitions : ndarray of shape (m, m)
    poses : ndarray of shape (m,)

    Attributes
    ----------
    image_axes_ : ndarray of shape (m, k + 1)
    transition_ax_, figure_

    Examples
    --------
    >>> manifold = OnlinePoseManifold(n_poses=2).fit(np.random.default_rng(0).normal(size=(40, 16)))
    >>> PoseManifoldDisplay.from_estimator(manifold).image_axes_.shape
    (2, 4)
    """

    def __init__(
        self, means: np.ndarray, components: np.ndarray, transitions: np.ndarray, poses: np.ndarray
    ) -> None:
        self.means, self.components, self.transitions, self.poses = means, components, transitions, poses

    @classmethod
    def from_estimator(
        cls,
        manifold: OnlinePoseManifold,
        n_components: int = 3,
        *,
        image_shape: tuple[int, int] | None = None,
        figure: Figure | None = None,
    ) -> Self:
        """Plot a fitted manifold's open poses. Only pixel features look like the object.

        Parameters
        ----------
        manifold : OnlinePoseManifold
        n_components : int, default=3
        image_shape : (h, w), optional
            How a row is drawn; by default as nearly square as its length allows.
        figure : Figure, optional

        Returns
        -------
        PoseManifoldDisplay
        """
        check_is_fitted(manifold)
        is_open = manifold.subspaces_.counts > 0
        subspaces, d = manifold.subspaces_[is_open], manifold.n_features_in_
        height = max(side for side in range(1, math.isqrt(d) + 1) if d % side == 0)
        shape = image_shape or (height, d // height)
        if math.prod(shape) != d:
            raise ValueError(f"image_shape {shape} does not hold the manifold's {d} features.")
        components = subspaces.components[:, : min(n_components, manifold.n_components_)]
        return cls(
            subspaces.means.reshape(-1, *shape),
            components.reshape(*components.shape[:2], *shape),
            manifold.transition_matrix_[np.ix_(is_open, is_open)],
            manifold.poses_[is_open],
        ).plot(figure)

    def plot(self, figure: Figure | None = None) -> Self:
        """Draw on an empty `figure`, or on a new one.

        Parameters
        ----------
        figure : Figure, optional

        Returns
        -------
        self
        """
        m, k = self.components.shape[:2]
        self.figure_ = figure or plt.figure(figsize=(1.1 * k + 6, max(1.1 * m, 3.5)), layout="constrained")
        cells = self.figure_.add_gridspec(1, 2, width_ratios=(k + 1, 3.5))
        self.image_axes_ = cells[0].subgridspec(m, k + 1).subplots(squeeze=False)
        self.transition_ax_ = self.figure_.add_subplot(cells[1])
        # A label is the user's text, in which a dollar sign does not open a formula.
        labels = [str(pose).replace("$", r"\$") for pose in self.poses]
        self._draw_subspaces(self.image_axes_, labels)
        self._draw_transitions(self.transition_ax_, labels)
        return self

    def _draw_subspaces(self, axes: np.ndarray, labels: list[str]) -> None:
        for row, label, mean, components in zip(axes, labels, self.means, self.components, strict=True):
            row[0].imshow(mean, cmap="gray")
            row[0].set_ylabel(label)
            for ax, component in zip(row[1:], components, strict=True):
                reach = np.abs(component).max() or 1
                ax.imshow(component, cmap="gray", vmin=-reach, vmax=reach)
        for column, ax in enumerate(axes[0]):
            ax.set_title(f"component {column}" if column else "mean", fontsize="medium")
        for ax in axes.flat:
            ax.set(xticks=[], yticks=[])

    def _draw_transitions(self, ax: Axes, labels: list[str]) -> None:
        ax.imshow(self.transitions, cmap="Blues", vmin=0, vmax=1)
        ax.set_xticks(range(len(labels)), labels)
        ax.set_yticks(range(len(labels)), labels)
        ax.set(title="transition probability", xlabel="to pose", ylabel="from pose")
        if len(labels) <= _MOST_ANNOTATED:
            for (row, column), value in np.ndenumerate(self.transitions):
                colour = "white" if value > 0.5 else "black"
                ax.text(column, row, f"{value:.2f}", ha="center", va="center", color=colour)
