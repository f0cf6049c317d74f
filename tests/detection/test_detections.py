from types import SimpleNamespace

import numpy as np
import pytest

from skappear.detection import Detections, as_detections, to_supervision
from skappear.results import Track

CORNERS = np.array([[10.0, 20, 40, 100], [500, 300, 560, 460], [300, 200, 330, 280]])
BOXES = [[10, 20, 30, 80], [500, 300, 60, 160], [300, 200, 30, 80]]
FRAME = (480, 640, 3)


class Tensor:
    """Like PyTorch's on a GPU, it refuses NumPy's conversion."""

    def __init__(self, values):
        self.tolist = np.asarray(values, dtype=float).tolist

    def __array__(self, *_, **__):
        raise TypeError("can't convert cuda:0 device type tensor to numpy")


@pytest.fixture
def supervision():
    return pytest.importorskip("supervision")


def test_boxes_with_no_score_are_certain():
    assert np.asarray(as_detections(BOXES, frame_shape=FRAME)).tolist() == [[*box, 1] for box in BOXES]


@pytest.mark.parametrize("rows", [CORNERS, Tensor(CORNERS)])
def test_corners_are_read_by_box_format(rows):
    assert as_detections(rows, "xyxy", FRAME).boxes.tolist() == BOXES


@pytest.mark.parametrize("nothing", [[], np.empty((0, 6)), Detections(np.empty((0, 4)), np.empty(0))])
def test_nobody(nothing):
    assert np.asarray(as_detections(nothing, frame_shape=FRAME, embeddings=[])).shape == (0, 5)


def test_selection_keeps_labels_and_embeddings_with_their_boxes():
    found = as_detections(Detections(BOXES, [0.9, 0.2, 0.7], ["a", "b", "c"]), "xyxy", embeddings=np.eye(3))
    sure = found[found.scores > 0.5]
    assert (sure.boxes.tolist(), list(sure.labels)) == (BOXES[::2], ["a", "c"])
    assert sure.embeddings.tolist() == [[1, 0, 0], [0, 0, 1]]
    assert [one.labels[0] for one in found] == ["a", "b", "c"]


def test_ultralytics_boxes_and_results():
    boxes = SimpleNamespace(xyxy=Tensor(CORNERS), conf=Tensor([0.5, 0.25, 1]), cls=Tensor([0, 16, 0]))
    found = as_detections(boxes, frame_shape=FRAME)
    assert (found.boxes.tolist(), found.scores.tolist()) == (BOXES, [0.5, 0.25, 1])
    assert [repr(label) for label in found.labels] == ["0", "16", "0"]
    results = SimpleNamespace(boxes=boxes, names={0: "person", 16: "dog"})
    assert list(as_detections(results).labels) == ["person", "dog", "person"]


def test_supervision_detections(supervision):
    given = supervision.Detections(CORNERS.copy(), confidence=np.array([0.5, 0.25, 1]), class_id=np.arange(3))
    found = as_detections(given, frame_shape=FRAME)
    assert (found.boxes.tolist(), found.scores.tolist(), list(found.labels)) == (
        BOXES,
        [0.5, 0.25, 1],
        [0, 1, 2],
    )
    np.testing.assert_array_equal(given.xyxy, CORNERS)
    given["class_name"] = ["car", "dog", "car"]
    assert list(as_detections(given).labels) == ["car", "dog", "car"]
    assert len(as_detections(supervision.Detections.empty())) == 0


def test_a_box_that_a_library_clipped_flat_keeps_its_row(supervision):
    assert len(as_detections(supervision.Detections(np.array([[640.0, 20, 640, 90], [1, 2, 30, 40]])))) == 2


def test_tracks_convert_to_supervision(supervision):
    labels = ["dog", "forklift", 3]
    tracks = [Track(BOXES[i], 0, "visible", 0.5, None, i + 1, label) for i, label in enumerate(labels)]
    converted = to_supervision(tracks)
    np.testing.assert_array_equal(converted.xyxy, CORNERS)
    assert (converted.tracker_id.tolist(), converted.confidence.tolist()) == ([1, 2, 3], [0.5] * 3)
    assert converted.class_id[::2].tolist() == [16, 3]
    assert converted.class_id[1] == to_supervision(tracks[1:2]).class_id[0] >= 80
    assert converted["class_name"].tolist() == ["dog", "forklift", "3"]
    for some in (tracks, [Track(BOXES[0], 0, "occluded", 0, None, 1)], []):
        assert supervision.BoxAnnotator().annotate(
            np.zeros(FRAME, np.uint8), to_supervision(some)
        ).any() == bool(some)


@pytest.mark.parametrize(
    ("rows", "options", "cause"),
    [
        (CORNERS, {}, 'look like corners.*box_format="xyxy"'),
        (CORNERS[1:2], {}, "look like corners"),
        (BOXES, {"box_format": "xyxy"}, "Detection 1.*no width or height.*x1, y1"),
        (np.add(BOXES, (700, 0, 0, 0)), {}, "3 of 3 detections lie outside the 640x480"),
        (np.divide(BOXES, 640), {}, "shares"),
        ([[1, 2, 3, np.nan]], {}, "NaN"),
        ([[1e9, 2, 3, 4]], {}, "larger than any frame"),
        ([1, 2, 3, 4], {}, r"shape \(4,\)"),
        ([[1, 2, 3, 4], [1]], {}, "one length"),
        (np.ones((2001, 4)), {}, "limited to 2000"),
        (BOXES, {"box_format": "ltrb"}, "box_format"),
        (BOXES, {"embeddings": np.ones((2, 8))}, "each of 3"),
        (BOXES, {"embeddings": np.full((3, 8), np.nan)}, "NaN"),
    ],
)
def test_bad_detections_are_refused_with_the_cause(rows, options, cause):
    with pytest.raises(ValueError, match=cause):
        as_detections(rows, frame_shape=FRAME, **options)


@pytest.mark.parametrize(
    "box", [(100, 150, 400, 470), (-50, -50, 300, 400), (630, 100, 80, 200), (900, 0, 9, 9)]
)
def test_a_true_box_may_overrun_the_frame(box):
    assert len(as_detections([box], frame_shape=FRAME)) == 1


def test_no_frame_of_real_annotations_or_detections_is_refused(data_home):
    shapes = {"mot/PETS09-S2L1": (576, 768), "mot/MOT17-09": (1080, 1920), "mot-wide/MOT16-11": (540, 960)}
    for folder, shape in shapes.items():
        for file in (data_home / folder).glob("*/*.txt"):
            rows = np.loadtxt(file, delimiter=",", usecols=range(6))
            rows = rows[(rows[:, 4:] > 0).all(axis=1)]
            frames = [rows[rows[:, 0] == frame, 2:] for frame in np.unique(rows[:, 0])]
            assert sum(len(as_detections(boxes, frame_shape=shape)) for boxes in frames) == len(rows)
