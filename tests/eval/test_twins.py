import numpy as np
import pytest
from skappear.eval import evaluate
from skappear.eval.tasks import Twins

from skappear.datasets import load_weizmann, make_twins
from skappear.datasets._recorded_walk import RecordedWalk
from skappear.geometry import intersection


def scissors(n_frames=70, step=13):
    """Silhouettes whose legs open and close every `step` frames."""
    masks = np.zeros((n_frames, 60, 40), np.uint8)
    masks[:, :35, 16:24] = 255
    for time, mask in enumerate(masks):
        reach = round(12 * abs(np.sin(np.pi * time / step)))
        mask[35:, 17 - reach : 23 - reach] = mask[35:, 17 + reach : 23 + reach] = 255
    return masks


def covered(clip, boxes):
    """The share of each box's width that lies behind the trunk, as it is painted."""
    columns = np.flatnonzero(clip.footage.source.tree[180, :, 3] > 127)
    return intersection(boxes, (columns[0], 0, len(columns), 270)) / boxes[:, 2:].prod(axis=1)


@pytest.mark.parametrize("walk", [None, scissors()], ids=["drawn", "recorded"])
@pytest.mark.parametrize("seed", range(4))
def test_only_the_stride_before_the_tree_tells_a_pair_apart(walk, seed):
    ahead, behind = (make_twins(place, walk=walk, random_state=seed) for place in (True, False))
    hidden = np.isfinite(ahead.twin[:, 0]).argmax()
    np.testing.assert_array_equal(ahead.boxes[:hidden], behind.boxes[:hidden])
    assert any((ahead.footage.source[k] != behind.footage.source[k]).any() for k in (0, 3))
    for number in (hidden, hidden + 30, len(ahead.boxes) - 1):
        np.testing.assert_array_equal(ahead.footage.source[number], behind.footage.source[number])

    steady = ahead.boxes[0] + (len(ahead.boxes) - 1) * (ahead.boxes[1] - ahead.boxes[0])
    np.testing.assert_allclose(ahead.boxes[-1] - steady, steady - ahead.twin[-1], atol=1e-6)
    assert intersection(ahead.boxes[-1], ahead.twin[-1]) == 0
    for clip in (ahead, behind):
        share = covered(clip, clip.boxes)
        assert not share[:63].any() and not share[-25:].any()
        assert share[hidden : hidden + 12] == pytest.approx(1)
        assert clip.boxes[:, 0].min() > 0 and (clip.boxes[:, 0] + clip.boxes[:, 2]).max() < 640


def test_a_recorded_walk_keeps_its_rhythm_across_the_seam():
    walk = RecordedWalk(scissors(step=13))
    assert walk.period == 26
    assert len(walk._masks) % 13 == 0
    with pytest.raises(ValueError, match="at least 40 silhouettes"):
        RecordedWalk(scissors(20))


class Replays:
    def __init__(self, boxes):
        self.boxes = boxes

    def fit(self, frame, box):
        self.rest = iter(self.boxes[1:])

    def update(self, frame):
        return next(self.rest)


def test_following_the_first_out_is_chance_and_coasting_is_nobody():
    task = Twins(n_pairs=1)
    ahead, behind = task.cases("drawn0", None)
    methods = {"first": Replays(ahead.boxes), "coasts": Replays((ahead.boxes + behind.boxes) / 2)}
    summary = evaluate(task, task.generate(), methods, only=["drawn0"]).summary
    columns = ["right %", "twin %", "neither %", "right when ahead %"]
    assert [[row[c] for c in columns] for row in summary.values()] == [[50, 50, 0, 100], [0, 0, 100, 0]]


def test_weizmanns_walks_have_a_human_pace(data_home):
    assert all(22 <= RecordedWalk(walk).period <= 34 for walk in load_weizmann(action="walk").values())
