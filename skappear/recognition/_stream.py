"""Who is in one video, frame by frame."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import softmax

from .._validation import validate_rows


@dataclass(frozen=True)
class Identity:
    """Who a stream takes its subject to be; only a "known" one has a label."""

    label: Any
    probability: float
    pose: Any
    status: Literal["known", "unknown", "undecided"]


class IdentityStream:
    """Evidence about one video's subject."""

    def __init__(self, recognizer: Any) -> None:
        self.recognizer = recognizer
        self.belief = np.zeros(0)

    def update(self, x: ArrayLike, time: float | None = None) -> Identity:
        """Return who is in the video, given the next frame's row."""
        model = self.recognizer
        row = validate_rows(model, np.reshape(x, (1, -1)))
        if not model.manifolds_:
            return Identity(None, 1.0, None, "unknown")
        distances = model._distances(row)[0]
        if len(self.belief) != len(distances):
            self.belief = np.ones(len(distances)) / len(distances)
        self.belief = softmax(np.log(self.belief + 1e-4) - 30 * distances / distances.min())
        best = self.belief.argmax()
        pose = model.manifolds_[best].predict(row).item()
        return Identity(model.classes_.tolist()[best], float(self.belief[best]), pose, "known")
