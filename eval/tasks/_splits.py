"""Who makes the prior, who is enrolled and what is tested. Each function returns a data set of splits."""

from dataclasses import dataclass
from typing import Any

import numpy as np

_N_FOLDS = 3
# Four of the sixteen views in ETH-80's first full turn.
_ENROLLED_VIEWS = (0, 4, 8, 12)


@dataclass(frozen=True)
class Crops:
    """Images in time order, with a label of each kind for each."""

    images: np.ndarray
    subject: np.ndarray
    sequence: np.ndarray
    pose: np.ndarray | None = None

    def __getitem__(self, rows: np.ndarray | slice) -> "Crops":
        pose = None if self.pose is None else self.pose[rows]
        return Crops(self.images[rows], self.subject[rows], self.sequence[rows], pose)


@dataclass(frozen=True)
class Split:
    """One enrolment and its test. Splits of one `group` share the table's columns.

    `generic` are other people, from whom to fit the prior; None leaves a method its own.
    """

    name: str
    enrolled: Crops
    tested: Crops
    generic: Crops | None = None
    group: str = ""

    def __post_init__(self) -> None:
        if not len(self.enrolled.images) or not len(self.tested.images):
            raise ValueError(f"The split {self.name} has nothing to enrol, or nothing to test.")
        people = np.union1d(self.enrolled.subject, self.tested.subject)
        if self.generic is not None and np.isin(self.generic.subject, people).any():
            raise ValueError(
                f"In the split {self.name}, some of the prior's people are also enrolled or tested."
            )

    @property
    def size(self) -> int:
        return len(self.enrolled.images) + len(self.tested.images)


def cross_person_splits(data: Any, *, frontal: bool = True) -> dict[str, Split]:
    """A third of the people make the prior; the rest enrol in one session and are tested in the other.

    Parameters
    ----------
    data : Bunch
        With `images`, `subject`, `sequence`, `session` and `pose`.
    frontal : bool, default=True
        Whether each split is repeated with the frontal frames alone enrolled.

    Returns
    -------
    dict from name to Split
    """
    crops = Crops(data.images, data.subject, data.sequence, data.pose)
    enrolments = {"all poses": data.pose >= 0, "frontal": data.pose == 0} if frontal else {"": data.pose >= 0}
    splits = []
    for group, shown in enrolments.items():
        for fold, session in np.ndindex(_N_FOLDS, 2):
            generic, first = data.subject % _N_FOLDS == fold, data.session == session
            name = f"fold{fold}-session{session}" + "-frontal" * (group == "frontal")
            splits.append(
                Split(name, crops[~generic & first & shown], crops[~generic & ~first], crops[generic], group)
            )
    return {split.name: split for split in splits}


def first_sequence_splits(data: Any) -> dict[str, Split | Exception]:
    """Each person enrols from their first sequence, and is tested on the others.

    Any `errors` of the loader become entries too, so that the evaluation reports them.

    Parameters
    ----------
    data : Bunch
        With `images`, `subject` and `sequence`.

    Returns
    -------
    dict from name to Split
    """
    crops = Crops(data.images, data.subject, data.sequence)
    first = np.isin(data.sequence, data.sequence[np.unique(data.subject, return_index=True)[1]])
    return {
        "first-sequence": Split("first-sequence", crops[first], crops[~first]),
        **getattr(data, "errors", {}),
    }


def category_splits(data: Any) -> dict[str, Split]:
    """Half of each category's objects make its prior; the rest enrol from four views and show the others.

    Parameters
    ----------
    data : Bunch
        As from `load_eth80`.

    Returns
    -------
    dict from category to Split
    """
    crops, shown = Crops(data.images, data.subject, data.sequence), np.isin(data.frame, _ENROLLED_VIEWS)
    splits = {}
    for category, name in enumerate(data.category_names.tolist()):
        generic, rest = (
            np.isin(data.subject, half)
            for half in np.array_split(np.unique(data.subject[data.category == category]), 2)
        )
        splits[name] = Split(name, crops[rest & shown], crops[rest & ~shown], crops[generic])
    return splits
