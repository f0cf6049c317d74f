"""Everyone's manifolds arranged for scoring. All here is derived from them, so forgetting leaves no trace."""

from collections.abc import Callable
from functools import cached_property, partial

import numpy as np

from ..features import TEXTURE
from ..manifold import OnlinePoseManifold, PosePrior, Subspaces
from ._kernels import BYTE_RANGE, contrasts
from ._metric import Metric, factors, pose_shares, scatter
from ._occlusion import cell_precisions

# So many people say enough about the background. The rest are added without disturbing it.
_BACKGROUND_PEOPLE = 32
# A template is the pose's mean plus this many times the person's overall mean. What sets a face apart in
# one pose mostly does so in the others, and synthesis (LK equation 6) carries over only the part of that
# which the prior's people share.
_OVERALL_MEAN_WEIGHT = 4.0
# A component with this many times the mean eigenvalue counts half.
_HALF_COMPONENT = 25.0
# A subspace that fills more of the features than this is near to everything.
_FEATURES_PER_COMPONENT = 4
# With fewer features, angles are too coarse to tell people apart.
_LEAST_FEATURES_FOR_CONTRAST = 32
# Where an embedding has little background: the share of its distance in the score, and what the cosines
# with the template and with the subspace count for.
_DISTANCE_SHARE = 0.5
_TEMPLATE_WEIGHT, _SPAN_WEIGHT = 0.8, 1.2
# Among fewer features, chance gives larger cosines.
_SCALE_EXPONENT = 0.27
_TINY = float(np.finfo(np.float32).tiny)


def pose_templates(means: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Return what to compare with in each pose, given the poses' `means` ``(..., m, d)`` and `shares`."""
    return means + _OVERALL_MEAN_WEIGHT * (shares[..., None, :] @ means)


class Gallery:
    """The manifolds of p people, with m poses each, in one view of d features.

    Scores are ``(p, m)``, higher for a better fit, and scaled so that their chance variation is about
    the same in any view. The entry of a pose that a person does not have means nothing.
    """

    def __init__(
        self,
        manifolds: list[OnlinePoseManifold],
        prior: PosePrior | None,
        n_cells: int,
        earlier: "Gallery | None" = None,
    ) -> None:
        self.manifolds, self.n_cells = manifolds, n_cells
        self._background = manifolds[:_BACKGROUND_PEOPLE]
        self.n_features = manifolds[0].n_features_in_
        self._scale = (self.n_features / TEXTURE.n_features) ** _SCALE_EXPONENT
        self.n_components = min(manifolds[0].n_components_, self.n_features // _FEATURES_PER_COMPONENT)
        self.n_others = len(manifolds) - 1 + (prior is not None)
        self.has_contrast = self.n_others > 0 and self.n_features >= _LEAST_FEATURES_FOR_CONTRAST
        # An embedding's distances already mean identity, which makes up for a background of few people.
        self._leans_on_distance = n_cells == 1 and not prior and len(manifolds) <= _BACKGROUND_PEOPLE

        known = {}
        if earlier and earlier._background == self._background:
            self.metric: Metric = earlier.metric
            known = dict(zip(earlier.manifolds, zip(*earlier._arrays, strict=True), strict=True))
        else:
            self.metric = Metric.fit([manifold.subspaces_ for manifold in self._background], prior)
        entries = [known.get(manifold) or self._entry(manifold) for manifold in manifolds]
        self._arrays: list[np.ndarray] = [np.array(column) for column in zip(*entries, strict=True)]
        self.templates, self.spans, self.units, self.transitions = self._arrays
        if self._leans_on_distance:
            gains = np.array([_TEMPLATE_WEIGHT] + [_SPAN_WEIGHT] * self.n_components, np.float32)
            self.units = self.units * gains
        is_open = self.transitions[:, :1] > 0
        self.free_transitions = np.repeat(is_open / is_open.sum(axis=2, keepdims=True), is_open.shape[2], 1)

    @cached_property
    def precisions(self) -> np.ndarray:
        """For the occlusion weights: how each cell of a face varies."""
        return cell_precisions(
            np.vstack([scatter(each.subspaces_) for each in self._background]), self.n_cells
        )

    @cached_property
    def _stacked(self) -> Subspaces:
        return Subspaces.concatenate(manifold.subspaces_ for manifold in self.manifolds)

    def contrast_of(self, row: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
        """Return a function of the cells' weights that scores how `row` departs from the average face."""
        return partial(self._contrasts, row, self.metric.whiten(row - self.metric.centre))

    def _contrasts(self, row: np.ndarray, offset: np.ndarray, weights: np.ndarray) -> np.ndarray:
        scores = self._scale * contrasts(offset, weights, self.templates, self.spans, self.units)
        if self._leans_on_distance:
            closeness = self.closeness(row, weights)
            scores += _DISTANCE_SHARE * (closeness - closeness[self.transitions[:, 0] > 0].max())
        return scores

    def distinctness(self, row: np.ndarray) -> float:
        """Return how much the contrasts of `row` count for, 1 being usual.

        An embedding that makes nothing of a crop falls towards the average, where angles are chance.
        """
        if not self._leans_on_distance:
            return 1.0
        offset = row - self.metric.centre
        return float(offset @ offset) / self.metric.variance

    def closeness(self, row: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Score `row` by its weighted squared distance to each subspace, as LK does."""
        offsets = (row - self._stacked.means)[:, None]
        components = self._stacked.components[:, : self.n_components]
        missed = (offsets - offsets @ components.mT @ components).reshape(
            *self.units.shape[:2], self.n_cells, -1
        )
        distances = np.vecdot(missed, missed).astype(float) @ weights
        floor = np.finfo(np.float32).eps * self.metric.variance
        return -self._scale * np.log(distances + floor)

    def residual(self, row: np.ndarray, person: int, pose: int) -> np.ndarray:
        """Return what one subspace's reconstruction of `row` misses."""
        subspaces = self.manifolds[person].subspaces_
        offset, components = row - subspaces.means[pose], subspaces.components[pose, : self.n_components]
        return offset - components @ offset @ components

    def _entry(self, manifold: OnlinePoseManifold) -> tuple[np.ndarray, ...]:
        """Return one person's templates, spans, units and transitions."""
        subspaces, metric = manifold.subspaces_, self.metric
        means = pose_templates(subspaces.means - metric.centre, pose_shares(subspaces))
        rows = np.concatenate([means[:, None], factors(subspaces)[:, : self.n_components]], axis=1)
        rows = metric.whiten(rows.reshape(-1, self.n_features) / metric.variance**0.5).reshape(rows.shape)
        rows[:, 0] /= np.linalg.norm(rows[:, 0], axis=1, keepdims=True) + _TINY
        variances, rotation = np.linalg.eigh(rows[:, 1:] @ rows[:, 1:].mT)
        rows[:, 1:] = (
            rotation.mT @ rows[:, 1:] / np.sqrt(abs(variances) + _HALF_COMPONENT / self.n_features)[..., None]
        )
        units = abs(rows).max(axis=2) / BYTE_RANGE
        codes = np.rint(rows / (units[..., None] + _TINY)).astype(np.int8)
        return codes[:, 0], codes[:, 1:], units, manifold.transition_matrix_
