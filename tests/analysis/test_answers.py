import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from skappear import Identity, Track, Tracks
from skappear.analysis import LineCounter

LEVEL = (0, 100, 200, 100)
SQUARE = [(100, 0), (200, 0), (200, 200), (100, 200)]


def walk(*corners, id=1, steps=25, start=0):
    """Return the rows of a 20x20 box whose centre takes a second from each corner to the next."""
    times = np.arange((len(corners) - 1) * steps + 1)
    x, y = (np.interp(times / steps, range(len(corners)), column) for column in np.transpose(corners))
    return np.column_stack(np.broadcast_arrays(start + times, id, x - 10, y - 10, 20, 20))


def directions(rows, line=LEVEL, **options):
    return [crossing.direction for crossing in Tracks.from_rows(rows).crossings(line, **options)]


def test_a_crossing_has_its_time_and_direction_whichever_way_the_line_is_given():
    tracks = Tracks.from_rows(np.vstack([walk((50, 70), (50, 170)), walk((90, 150), (90, 50), id=2)]))
    for line in (LEVEL, [(200, 100), (0, 100)]):
        crossings = tracks.crossings(line)
        assert [crossing[1:3] for crossing in crossings] == [(1, "down"), (2, "up")]
        assert [crossing.time for crossing in crossings] == pytest.approx([0.3, 0.5])
    for line in ((100, 0, 110, 200), (110, 200, 100, 0)):
        assert directions(walk((0, 50), (200, 50), (0, 50)), line) == ["right", "left"]


def test_hovering_on_the_line_counts_for_nothing():
    hovering = [(50, 97), (50, 103)] * 10
    assert directions(walk((50, 50), *hovering, (50, 50))) == []
    assert directions(walk((50, 50), *hovering, (50, 150))) == ["down"]


def test_going_round_the_end_or_returning_much_later_is_no_crossing():
    assert directions(walk((50, 50), (250, 50), (250, 150), (50, 150), (50, 50))) == ["up"]
    above = walk((50, 20), (50, 50))
    assert directions(np.vstack([above, walk((50, 150), (50, 180), start=500)])) == []
    assert directions(np.vstack([above, walk((50, 150), (50, 180), start=50)])) == ["down"]


def test_a_crossing_counts_while_occluded_or_not_yet_confirmed():
    tracks = Tracks.from_rows(walk((50, 50), (50, 150), steps=100))
    tracks.status[10:90] = "occluded"
    assert len(tracks.crossings(LEVEL)) == 1 and tracks[tracks.status == "visible"].crossings(LEVEL) == []
    late = Track((40, 140, 20, 20), 0, "visible", 1, None, 1, tentative=((40, 40, 20, 20), (40, 80, 20, 20)))
    assert [crossing.direction for crossing in Tracks.collect([[], [], [late]]).crossings(LEVEL)] == ["down"]


def test_the_anchor_is_the_centre_or_the_feet():
    rows = walk((50, 50), (50, 99))
    assert (directions(rows), directions(rows, anchor="feet")) == ([], ["down"])


def test_a_forecast_neither_crosses_nor_lengthens_a_stay():
    tracks = Tracks.from_rows(walk((50, 50), (50, 150)))
    tracks.status[10:] = "occluded"
    assert tracks.crossings(LEVEL) == [] and tracks.intervals()[0].seconds == pytest.approx(0.4)


@given(st.lists(st.integers(-5, 5).map(lambda step: 105 + 20 * step), min_size=2, max_size=12))
def test_counts_frame_by_frame_equal_the_changes_of_side(heights):
    rows, counter = walk(*[(50, y + 2) for y in heights]), LineCounter(LEVEL)
    for frame, id, *box in rows:
        counter.update(frame, frame / 25, [id], [box])
    changes = np.diff(np.array(heights) > 100, prepend=heights[0] > 100) * np.sign(np.array(heights) - 100)
    assert counter.counts == {"down": (changes > 0).sum(), "up": (changes < 0).sum()}
    assert directions(rows) == ["down" if change > 0 else "up" for change in changes if change]


def test_a_stay_lasts_through_an_occlusion_and_ends_with_an_absence():
    tracks = Tracks.from_rows(np.vstack([walk((0, 0), (9, 9), steps=149), walk((0, 0), (9, 9), start=300)]))
    tracks.status[25:100] = "occluded"
    np.testing.assert_allclose(
        [stay[:4] for stay in tracks.intervals()], [(1, 0, 6, 6), (1, 12, 13.04, 1.04)]
    )
    assert len(tracks.intervals(max_gap=10)) == 1
    assert len(Tracks.from_rows(walk((0, 0), (9, 9)), frame_rate=0.1).intervals()) == 1


def test_a_stay_has_its_name_and_ends_when_the_face_is_someone_elses():
    def result(name):
        status = {None: "undecided", "?": "unknown"}.get(name, "known")
        return [(Track((0, 0, 9, 9), 0, "visible", 1, None, 1), Identity(name, 0.9, None, status))]

    names = [None] * 5 + ["Ada"] * 10 + ["?"] * 5 + ["Ada"] * 5 + ["?"] * 50 + ["Bo"] * 20 + ["?"] * 5
    stays = Tracks.collect(map(result, names)).intervals()
    assert [(stay.name, round(stay.seconds, 6)) for stay in stays] == [("Ada", 1), ("unknown", 2), ("Bo", 1)]


def test_dwell_sums_the_visits_to_a_polygon():
    tracks = Tracks.from_rows(walk((1, 50), (301, 50), (1, 50), steps=75))
    assert [round(stay.start) for stay in tracks.inside(SQUARE).intervals()] == [1, 4]
    assert tracks.dwell(SQUARE) == {1: pytest.approx(2)}
    notched = [(100, 0), (150, 100), (200, 0), (200, 200), (100, 200)]
    assert tracks.dwell(notched, max_gap=0) == {1: pytest.approx(1, abs=0.1)}


@pytest.mark.parametrize("line", [(1, 2, 3), (5, 5, 5, 5), (0, 0, np.nan, 1), "abc", [(0, 0), (1,)]])
def test_a_bad_line_is_refused(line):
    with pytest.raises(ValueError, match="A line is two different points"):
        Tracks.from_rows([]).crossings(line)


@pytest.mark.parametrize("polygon", [[(0, 0), (1, 1)], [(0, 0), (1, 1), (2, 2)], (1, 2, 3)])
def test_a_bad_polygon_is_refused(polygon):
    with pytest.raises(ValueError, match="A polygon is three or more corners"):
        Tracks.from_rows([]).inside(polygon)


def test_no_results_give_no_answers():
    for tracks in (Tracks.collect([[], []]), Tracks.from_rows([]).refine()):
        assert (len(tracks), tracks.intervals(), tracks.crossings(LEVEL), tracks.dwell(SQUARE)) == (
            0,
            [],
            [],
            {},
        )
        assert list(tracks.frames()) == []
