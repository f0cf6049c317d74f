import pickle

import cv2
import numpy as np
import pytest
from sklearn.base import clone

from skappear.detection import ObjectDetector
from skappear.geometry import iou
from skappear.networks import MissingWeightsError, OnnxRuntimeNetwork, yolox

# The class that each channel stands for: person, car and dog.
PAINTS = (0, 2, 16)


class PaintFinder:
    """Stands in for YOLOX: it reports each saturated patch at every stride, in the network's encoding."""

    def __init__(self, name):
        pass

    def __call__(self, images, classes):
        levels = []
        for stride in (8, 16, 32):
            level = np.zeros((images.shape[2] // stride, images.shape[3] // stride, 85), np.float32)
            for plane, label in zip(images[0], PAINTS, strict=True):
                for x, y, w, h, _ in cv2.connectedComponentsWithStats(np.uint8(plane > 127))[2][1:]:
                    (column, across), (row, down) = (
                        divmod((x + w / 2) / stride, 1),
                        divmod((y + h / 2) / stride, 1),
                    )
                    cell = level[int(row), int(column)]
                    cell[:5] = across, down, np.log(w / stride), np.log(h / stride), 0.9 - stride / 100
                    cell[5 + label] = plane[y + h // 2, x + w // 2] / 255
            levels.append(level.reshape(-1, 85))
        return [np.vstack(levels)[None, :, np.r_[:5, 5 + classes]]]


@pytest.fixture
def street(monkeypatch):
    monkeypatch.setitem(yolox.RUNTIMES, "onnxruntime", PaintFinder)
    frame = np.zeros((720, 1280, 3), np.uint8)
    frame[200:500, 100:220, 0], frame[400:600, 700:1200, 1], frame[260:540, 100:220, 2] = 255, 200, 150
    return frame


@pytest.mark.parametrize("square", [False, True])
def test_each_object_is_found_once_in_the_frames_pixels(street, square):
    found = ObjectDetector(None, square=square)(street)
    assert list(found.labels) == ["person", "car", "dog"]
    np.testing.assert_allclose(
        found.boxes, [(100, 200, 120, 300), (700, 400, 500, 200), (100, 260, 120, 280)], atol=4
    )
    np.testing.assert_allclose(found.scores, 0.82 * np.array([255, 200, 150]) / 255, rtol=1e-5)


def test_a_vote_averages_the_boxes_of_one_object_by_their_scores(street, monkeypatch):
    boxes = np.array([(10.0, 10, 40, 100), (16, 10, 40, 100), (12, 10, 40, 100), (200, 10, 40, 100)])
    found = boxes, np.array([0.8, 0.4, 0.3, 0.2]), np.array([0, 0, 16, 0])
    monkeypatch.setattr(yolox, "decode", lambda *_: found)
    plain, voted = (ObjectDetector(None, vote=vote)(street[:416, :416]) for vote in (False, True))
    assert plain.boxes[:, 0].tolist() == [10, 12, 200]
    assert voted.boxes[:, 0] == pytest.approx([12, 12, 200])


def test_classes_and_threshold_choose(street):
    assert list(ObjectDetector()(street).labels) == ["person"]
    assert list(ObjectDetector("dog")(street).labels) == ["dog"]
    assert list(ObjectDetector(["dog", "car"], 0.6)(street).labels) == ["car"]
    assert np.asarray(ObjectDetector("cat")(street)).shape == (0, 5)


def test_a_region_is_seen_closely_and_alone(street):
    found = ObjectDetector(None)(street, region=(650.5, 350, 900, 300))
    np.testing.assert_allclose(found.boxes, [(700, 400, 500, 200)], atol=1.5)


@pytest.mark.parametrize("shape", [(1, 1), (2, 5000), (5000, 2), (1080, 1920), (640, 480)])
def test_the_input_has_one_area_in_any_shape(shape):
    planes, _ = yolox.prepare(np.zeros(shape, np.uint8), 416, square=False)
    assert planes[0, 0].size == pytest.approx(416**2, rel=0.06)
    assert planes.shape[2] % 32 == planes.shape[3] % 32 == 0


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"classes": ["Cars"]}, "no class 'Cars'. Did you mean 'car'"),
        ({"classes": []}, "empty"),
        ({"threshold": 30}, "threshold"),
        ({"runtime": "torch"}, "runtime"),
    ],
)
def test_bad_parameters_are_refused_before_any_download(options, cause):
    with pytest.raises(ValueError, match=cause):
        ObjectDetector(**options).load()


def test_missing_weights_show_on_loading(monkeypatch, tmp_path):
    monkeypatch.setenv("SKAPPEAR_MODELS", str(tmp_path))
    monkeypatch.setitem(yolox.RUNTIMES, "opencv", type("Unloaded", (yolox.RUNTIMES["opencv"],), {}))
    with pytest.raises(MissingWeightsError):
        ObjectDetector(runtime="opencv").load()


@pytest.mark.parametrize("classes", [[0], [16, 0, 2], range(79, -1, -1)])
def test_the_streamlined_network_gives_the_published_ones_numbers(model_home, classes):
    images = np.random.default_rng(0).uniform(0, 255, (1, 3, 96, 160)).astype(np.float32)
    [published] = OnnxRuntimeNetwork("yolox")(images=images)
    classes = np.array(classes, np.int64)
    for network in yolox.RUNTIMES.values():
        [output] = network("yolox")(images=images, classes=classes)
        np.testing.assert_allclose(output, published[..., np.r_[:5, 5 + classes]], rtol=1e-3, atol=1e-4)


@pytest.mark.parametrize("max_overlap", [0.2, 0.6])
def test_suppression_keeps_the_boxes_that_opencv_keeps(street, monkeypatch, max_overlap):
    rng = np.random.default_rng(0)
    boxes, scores, labels = rng.uniform(20, 150, (80, 4)), rng.random(80), rng.integers(3, size=80)
    kept = cv2.dnn.NMSBoxesBatched(boxes.tolist(), scores.tolist(), labels.tolist(), 0, max_overlap)
    monkeypatch.setattr(yolox, "decode", lambda *_: (boxes, scores, labels))
    found = ObjectDetector(None, max_overlap=max_overlap)(street[:416, :416])
    np.testing.assert_allclose(found.boxes, boxes[kept])


@pytest.mark.parametrize("region", [None, (380, 150, 160, 300), (0, 170, 640, 200)])
def test_real_weights_find_people_alike_under_both_runtimes(data_home, model_home, region):
    frame = cv2.imread(str(min((data_home / "mot/TUD-Campus/img1").iterdir())))
    detector = pickle.loads(pickle.dumps(ObjectDetector(threshold=0.3).load()))
    found = detector(frame, region)
    assert iou(found.boxes, (399, 182, 121, 229)).max() > 0.5
    np.testing.assert_allclose(found, clone(detector).set_params(runtime="opencv")(frame, region), atol=0.05)
