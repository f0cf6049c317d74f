import numpy as np
import pytest

from skappear.tracking._parts import Prediction
from skappear.tracking._scene import Camera
from skappear.tracking.dense._channels import N_COLOUR_BINS, colour_bins
from skappear.tracking.dense._redetection import Redetector

RED = np.array([[[20, 20, 230]]], np.uint8)


def places(spots, prediction):
    frame, probability = np.full((288, 384, 3), 120, np.uint8), np.zeros(N_COLOUR_BINS, np.float32)
    for x, y in spots:
        frame[y - 10 : y + 10, x - 10 : x + 10] = RED
    probability[colour_bins(RED, 1)] = 1
    return np.array(Redetector().propose(Camera(25).see(frame), prediction, probability, None, []))[:, :2]


def window(x, y):
    return np.array([x, y, 20, 20, 0.0])


def test_a_hidden_target_is_sought_in_several_places_the_nearest_first():
    spots = [(100, 100), (200, 100), (320, 200)]
    assert places(spots, Prediction(window(60, 100), 30, 1.0)) == pytest.approx(np.array(spots), abs=6)
    assert len(places(spots, Prediction(window(60, 100), 30, 0.0))) == 1


def test_a_vague_forecast_counts_for_less_than_the_last_sighting():
    prediction = Prediction(window(320, 200), 500, 1.0, last_seen=window(60, 100))
    assert places([(100, 100), (320, 200)], prediction)[0] == pytest.approx((100, 100), abs=6)
