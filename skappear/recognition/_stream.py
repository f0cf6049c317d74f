"""Who is in one video, frame by frame."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit, softmax

from .._validation import check_time, validate_rows
from ..results import Identity
from ._evidence import Evidence, Matcher

if TYPE_CHECKING:
    from ._recognizer import ManifoldRecognizer

# An answer is given at the first probability and kept down to the second, so that it does not flicker.
_DECIDED, _STILL_HELD = 0.9, 0.5

NOBODY_ENROLLED = Identity(None, 1.0, None, "unknown")


class IdentityStream:
    """The evidence about one video's subject. Made by `ManifoldRecognizer.stream`.

    The recogniser may go on learning meanwhile. When its people change, the evidence starts afresh.

    Parameters
    ----------
    recognizer : ManifoldRecognizer

    Examples
    --------
    >>> from skappear import AppearanceFeatures, ManifoldRecognizer
    >>> from skappear.datasets import make_faces
    >>> faces = make_faces(n_people=2, n_frames=20, n_sessions=1)
    >>> rows = AppearanceFeatures().transform(faces.images)
    >>> stream = ManifoldRecognizer(prior="face").fit(rows, faces.subject).stream()
    >>> [stream.update(row).label for row in rows[:10]][-1]
    0
    """

    def __init__(self, recognizer: "ManifoldRecognizer") -> None:
        self.recognizer = recognizer
        self._evidence: Evidence | None = None
        self._names: list[Any] = []
        self._held: int | None = None
        self._time: float | None = None

    def update(self, x: ArrayLike, time: float | None = None) -> Identity:
        """Return who is in the video, given its next frame.

        Parameters
        ----------
        x : array-like of shape (d,)
            That frame's row.
        time : float, optional
            In seconds; by default frames follow at the recogniser's `frame_rate`.

        Returns
        -------
        Identity
        """
        rows = validate_rows(self.recognizer, _as_table(x), dtype=np.float32)
        if len(rows) != 1:
            raise ValueError(f"update takes one frame's row; got {len(rows)}. For many, see predict.")
        interval = self._advance_clock(time)
        if not len(self.recognizer.classes_):
            return NOBODY_ENROLLED
        evidence = self._current_evidence()
        belief = evidence.update(rows[0], interval)
        leader, person = int(belief.argmax()), int(belief[:-1].argmax())
        probability = float(belief[leader])
        self._held = leader if probability >= (_STILL_HELD if leader == self._held else _DECIDED) else None
        name, pose, likelihoods = self._names[person], evidence.pose_of(person), evidence.likelihoods
        score = evidence.score + float(likelihoods[person] - likelihoods.max()) / evidence.gain
        if self._held == person:
            return Identity(name, probability, pose, "known", name, score)
        return Identity(
            None, probability, pose, "undecided" if self._held is None else "unknown", name, score
        )

    def _advance_clock(self, time: float | None) -> float | None:
        if time is not None:
            check_time(time, self._time)
        previous, self._time = self._time, time
        return None if time is None or previous is None else time - previous

    def _current_evidence(self) -> Evidence:
        earlier, recognizer = self._evidence, self.recognizer
        if earlier and earlier.views is recognizer.views_:
            return earlier
        self._evidence = Evidence(recognizer.views_, recognizer._options(), open_set=True)
        if earlier and self._names == recognizer.classes_.tolist():
            self._evidence.belief, self._evidence.n_frames = earlier.belief, earlier.n_frames
        else:
            self._names, self._held = recognizer.classes_.tolist(), None
        return self._evidence


def judge(matcher: Matcher, names: np.ndarray, row: np.ndarray) -> Identity:
    """Return who one `row` shows: the best match among `names` if it reaches the threshold."""
    matcher.observe(row)
    scores = matcher.scores()
    best = int(scores.argmax())
    name, pose, score = names.item(best), matcher.pose_of(best), float(scores[best])
    # Moving the threshold changes the decision, but not how likely it is to be right.
    is_enrolled = float(expit(matcher.gain * (score - matcher.default_threshold)))
    if score >= matcher.threshold:
        return Identity(
            name, is_enrolled * float(softmax(matcher.likelihoods)[best]), pose, "known", name, score
        )
    return Identity(None, 1 - is_enrolled, pose, "unknown", name, score)


def _as_table(x: Any) -> Any:
    """Return one row as a table, keeping the names that pandas gave its columns."""
    if hasattr(x, "to_frame"):
        return x.to_frame().T
    return x if hasattr(x, "columns") else np.atleast_2d(x)
