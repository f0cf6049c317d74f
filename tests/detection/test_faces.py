import itertools
import pickle
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest

from skappear import read_video
from skappear.detection import FaceDetector
from skappear.geometry import box_to_window, iou, to_grey
from skappear.networks import fetch
from skappear.networks.yunet import YuNet


@pytest.fixture(scope="module")
def detector(model_home):
    return FaceDetector()


@pytest.fixture(scope="module")
def portrait(data_home):
    frames = read_video(data_home / "faces/pointing04-clips/person00-0/video.mp4")
    return next(itertools.islice(frames, 46, None))


@pytest.mark.parametrize("scale", [0.3, 2.5, 8])
def test_one_face_and_one_crop_at_any_size(detector, portrait, scale):
    (expected,) = detector(portrait)
    scaled = cv2.resize(portrait, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    (found,) = detector(scaled)
    assert iou(found[:4] / scale, expected[:4]) > 0.85
    window = detector.look(portrait, expected[:4]).window
    np.testing.assert_allclose(detector.look(scaled, found[:4]).window / scale, window, atol=0.06 * window[2])


def test_a_small_face_is_found_beside_a_huge_one(detector, portrait):
    frame = cv2.resize(portrait[30:230, 40:340], (1080, 720))
    frame[:96, -128:] = cv2.resize(portrait, (128, 96))
    small, huge = sorted(detector(frame)[:, 3])
    assert 50 < small < 75
    assert 580 < huge < 720


def test_the_crop_is_that_of_the_priors(detector, data_home):
    errors = []
    for clip in sorted((data_home / "faces/pointing04-clips").iterdir())[::5]:
        boxes = np.loadtxt(clip / "groundtruth_rect.txt", delimiter=",") - [1, 1, 0, 0]
        for frame, box in list(zip(read_video(clip / "video.mp4"), boxes, strict=True))[5::12]:
            window = detector.look(frame, detector(frame)[0, :4]).window
            errors.append((window[:3] - [*box_to_window(box)[:2], box[2:].max()]) / box[2:].max())
    assert (np.median(np.abs(errors), axis=0) < [0.05, 0.05, 0.08]).all()


def test_grey_frames_and_pickled_detectors_agree(detector, portrait):
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(detector))(portrait), detector(portrait))
    assert iou(detector(to_grey(portrait))[0, :4], detector(portrait)[0, :4]) > 0.9


@pytest.mark.parametrize("shape", [(1, 1), (2, 5000), (31, 33, 4), (400, 400, 3)])
def test_no_face_is_an_empty_result(detector, shape):
    assert detector(np.zeros(shape, np.uint8)).shape == (0, 5)
    assert detector.look(np.zeros(shape[:2], np.uint8), (0, 0, 20, 20)) is None


def test_loading_the_network_prints_nothing(model_home, capfd):
    FaceDetector()(np.zeros((32, 32), np.uint8))
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("setting", [{"threshold": 65}, {"max_pixels": 640}])
def test_bad_settings_are_named(setting):
    with pytest.raises(ValueError, match=next(iter(setting))):
        FaceDetector(**setting)


@pytest.mark.parametrize("shape", [(32, 32), (20, 300), (300, 31)])
def test_narrow_images_give_no_phantoms(detector, shape):
    assert len(detector(np.random.default_rng(0).integers(0, 256, (*shape, 3), np.uint8))) == 0


def test_the_network_agrees_with_opencvs_wrapper(portrait, model_home):
    image = cv2.resize(portrait, (250, 190))
    expected = cv2.FaceDetectorYN.create(str(fetch("yunet")), "", (250, 190), 0.6).detect(image)[1]
    np.testing.assert_allclose(YuNet().detect(image, 0.6), expected, atol=0.01)


def test_threads_share_a_detector(detector, portrait):
    frames = [cv2.resize(portrait, None, fx=scale, fy=scale) for scale in (0.4, 0.7)] * 6
    with ThreadPoolExecutor(2) as pool:
        for found, frame in zip(pool.map(detector, frames), frames, strict=True):
            np.testing.assert_array_equal(found, detector(frame))
