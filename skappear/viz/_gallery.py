"""What a gallery has learned of each person, as one picture."""

from typing import TYPE_CHECKING

import numpy as np

from ._overlay import draw_label

if TYPE_CHECKING:
    from ..identify import CastMember, FaceIdentifier

_GAP = 8
_CAPTION = 20
_PAPER = (255, 255, 255)
_UNSEEN = 225
_CAST_COLUMNS = 8


def draw_gallery(faces: "FaceIdentifier") -> np.ndarray:
    """Return a BGR image with a row for each person: their mean crop in each pose, and its frame count.

    Parameters
    ----------
    faces : FaceIdentifier

    Returns
    -------
    uint8 ndarray of shape (h, w, 3)
    """
    if not faces.names:
        raise ValueError("Nobody is enrolled, so there is nothing to draw.")
    n_poses, height, width = faces.people_[faces.names[0]].images.shape
    cell = width + _GAP
    # Each label is drawn on its own strip, which keeps the lettering one size however many people there are.
    heading = _strip(_CAPTION, n_poses * cell)
    for pose, label in enumerate(faces.pose_names):
        draw_label(heading, label, (pose * cell + _GAP // 2, _CAPTION), _PAPER)
    rows = [heading]
    for name in faces.names:
        portraits, row = faces.people_[name], _strip(height + 2 * _CAPTION, n_poses * cell)
        draw_label(row, name, (0, _CAPTION), _PAPER)
        for pose, count in enumerate(portraits.counts):
            left = pose * cell + _GAP // 2
            image = portraits.images[pose, ..., None].round() if count else _UNSEEN
            row[_CAPTION : _CAPTION + height, left : left + width] = image
            draw_label(row, str(count), (left, len(row)), _PAPER)
        rows.append(row)
    return np.vstack(rows)


def draw_cast(cast: "list[CastMember]") -> np.ndarray:
    """Return a BGR image with each person's portrait, and their name below it.

    Parameters
    ----------
    cast : list of CastMember
        From `skappear.identify.find_cast`.

    Returns
    -------
    uint8 ndarray of shape (h, w, 3)
    """
    if not cast:
        raise ValueError("The cast is empty, so there is nothing to draw.")
    cards = []
    for member in cast:
        height, width = member.portrait.shape[:2]
        card = _strip(height + _CAPTION + _GAP, width + _GAP)
        card[_GAP : _GAP + height, _GAP // 2 : _GAP // 2 + width] = member.portrait
        draw_label(card, member.name, (_GAP // 2, len(card)), _PAPER)
        cards.append(card)
    n_columns = min(len(cards), _CAST_COLUMNS)
    cards += [_strip(*cards[0].shape[:2])] * (-len(cards) % n_columns)
    return np.vstack([np.hstack(cards[k : k + n_columns]) for k in range(0, len(cards), n_columns)])


def _strip(height: int, width: int) -> np.ndarray:
    return np.full((height, width, 3), _PAPER, np.uint8)
