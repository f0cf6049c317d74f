"""Which columns of a box file hold what."""

import re
from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from ._table import Table

BoxFormat = Literal["xywh", "xyxy"]

# In order of preference: MOTChallenge's own header has bb_left, and then an x in the world.
_NAMES = {
    "frame": "frame frameid framenumber framenum frameno framenr frameindex frameidx image imageid img",
    "id": "id trackid trackerid objectid track",
    "x": "left xmin minx x0 x1 xtl x",
    "y": "top ymin miny y0 y1 ytl y",
    "w": "w width",
    "h": "h height",
    "right": "right xmax maxx x2 xbr",
    "bottom": "bottom ymax maxy y2 ybr",
    "cx": "cx xc xcenter centerx xcentre centrex",
    "cy": "cy yc ycenter centery ycentre centrey",
    "score": "score conf confidence prob probability detectionscore flag",
    "class": "classname label class cls category classid categoryid name",
}
_KNOWN = {name for names in _NAMES.values() for name in names.split()}
# Corners first: beside them, a width and a height may be the image's.
_BOX_FORMS = {
    "xyxy": ("x", "y", "right", "bottom"),
    "xywh": ("x", "y", "w", "h"),
    "cxcywh": ("cx", "cy", "w", "h"),
}


class Layout(NamedTuple):
    """The place of each role's column, those of the four `box` values, and their `form` if it was stated."""

    places: dict[str, int]
    box: list[int]
    form: str | None

    def to_sizes(self, boxes: np.ndarray) -> None:
        """Turn the box values ``(n, 4)`` into ``x, y, w, h``, in place."""
        if self.form == "xyxy":
            boxes[:, 2:] -= boxes[:, :2]
        elif self.form == "cxcywh":
            boxes[:, :2] -= boxes[:, 2:] / 2


def is_header(fields: list[str]) -> bool:
    """Whether a line names columns, and is not a title that happens to hold such a word."""
    n_known = sum(_plain(field) in _KNOWN for field in fields)
    return n_known >= 4 or (len(fields) >= 4 and 2 * n_known >= len(fields))


def find_layout(table: Table, usual: Sequence[str], box_format: BoxFormat | None) -> Layout:
    """Return the layout that the table's header names, or else the `usual` roles in order."""
    if box_format not in (None, "xywh", "xyxy"):
        raise ValueError(f"box_format is 'xywh' or 'xyxy'; got {box_format!r}.")
    in_order = {role: place for place, role in enumerate(usual)}
    if not table.header:
        if table.titles and not table.width:
            raise table.error(min(table.titles), f"expected rows of {', '.join(usual)}")
        places = {role: place for role, place in in_order.items() if role != "score" or place < table.width}
        return Layout(places, [places[role] for role in _BOX_FORMS["xywh"]], box_format)
    places = _named_places(table.header)
    form = next((form for form, roles in _BOX_FORMS.items() if places.keys() >= set(roles)), None)
    if form is None:
        found = ", ".join(table.header)[:100]
        fault = f"the header ({found}) names no box; call its columns x, y, w, h or x1, y1, x2, y2"
    elif "frame" in usual and "frame" not in places:
        fault = "the header names no column 'frame'"
    elif box_format not in (None, form):
        fault = f"the header gives boxes as {form}, not as {box_format}"
    elif table.width > len(table.header) and not places.items() <= in_order.items():
        fault = f"the header names {len(table.header)} columns, but the rows have {table.width}"
    else:
        if "score" in usual and len(table.header) == in_order["score"] < table.width:
            places["score"] = in_order["score"]
        return Layout(places, [places[role] for role in _BOX_FORMS[form]], form)
    raise table.error(table.header_line, fault)


def _named_places(header: list[str]) -> dict[str, int]:
    names = [_plain(name) for name in header]
    if {"x0", "y0", "x1", "y1"} <= set(names):
        names = [{"x1": "x2", "y1": "y2"}.get(name, name) for name in names]
    # Of several names for a role, the one that is written last here stands.
    return {
        role: names.index(name)
        for role, choices in _NAMES.items()
        for name in reversed(choices.split())
        if name in names
    }


def _plain(name: str) -> str:
    """Return ``"BB_Left (px)"`` as ``"left"``."""
    return re.sub(r"^(bbox|box|bb)|(px|pixels)$", "", re.sub(r"[(\[].*|[\W_]", "", name.lower()))
