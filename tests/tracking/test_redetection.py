import numpy as np
import pytest

from skappear.tracking._parts import Prediction
from skappear.tracking._scene import Camera
from skappear.tracking.dense._channels import N_COLOUR_BINS, colour_bins
from skappear.tracking.dense._redetection import Redetector

RED = np.array([[[20, 20, 230]]], np.uint8)


def places(spots, prediction, redetector=None, time=0.0):
    frame, probability = np.full((288, 384, 3), 120, np.uint8), np.zeros(N_COLOUR_BINS, np.float32)
    for x, y in spots:
        frame[y - 10 : y + 10, x - 10 : x + 10] = RED
    probability[colour_bins(RED, 1)] = 1
    scene, searched = Camera(25).see(frame, time), [prediction.window]
    return np.array((redetector or Redetector()).propose(scene, prediction, probability, None, searched))[
        :, :2
    ]


def window(x, y):
    return np.array([x, y, 20, 20, 0.0])


def test_a_hidden_target_is_sought_in_several_places_the_nearest_first():
    spots = [(100, 100), (320, 200)]
    assert places(spots, Prediction(window(60, 100), 30, 1.0)) == pytest.approx(np.array(spots), abs=6)
    assert len(places(spots, Prediction(window(60, 100), 30, 0.0))) == 1


def test_a_vague_forecast_counts_for_less_than_the_last_sighting():
    prediction = Prediction(window(280, 200), 500, 1.0, last_seen=window(60, 100))
    assert places([(100, 100), (320, 200)], prediction)[0] == pytest.approx((100, 100), abs=6)


def test_places_that_were_tried_give_way_to_others():
    spots, redetector = [(100, 100), (160, 100), (220, 100), (320, 200)], Redetector()
    prediction = Prediction(window(60, 100), 30, 1.0)
    tried = np.vstack([places(spots, prediction, redetector, step / 10) for step in range(5)])
    assert all(np.linalg.norm(tried - spot, axis=1).min() < 8 for spot in spots)


def test_a_target_that_steps_into_a_much_searched_place_is_tried_at_once():
    redetector, prediction = Redetector(), Prediction(window(60, 100), 30, 1.0)
    for step in range(30):
        places([(320, 200)], prediction, redetector, step / 10)
    assert places([(66, 100), (320, 200)], prediction, redetector, 3.0)[0] == pytest.approx((66, 100), abs=6)
