"""Toy faces, and stand-ins for YuNet and SFace that can read them, so that these tests need no weights.

A face is a red oval with a person's own pattern in its green channel, and a blue bar for a mouth.
"""

import cv2
import numpy as np

from skappear.identify import _crops
from skappear.networks.sface import SFace
from skappear.networks.yunet import YuNet

WIDTH, HEIGHT = 64, 80
LANDMARKS = np.array([(0.28, 0.38), (0.72, 0.38), (0.5, 0.58), (0.32, 0.76), (0.68, 0.76)])
WALL = np.repeat(np.linspace(60, 120, 200, dtype=np.uint8)[None, :, None], 160, axis=0).repeat(3, axis=2)


def box_at(number):
    return 60 + number // 4, 40, WIDTH, HEIGHT


def picture(person, number=0, contrast=1.0):
    """Frame `number` of a person who drifts to the right. Person 1.5 is half way from 1 to 2."""
    first, second = (np.random.default_rng(int(person) + k).uniform(-100, 100, (20, 16)) for k in (0, 1))
    pattern = cv2.resize(
        first + person % 1 * (second - first), (WIDTH, HEIGHT), interpolation=cv2.INTER_CUBIC
    )
    noise = np.random.default_rng(number).normal(0, 2, pattern.shape)
    face = np.dstack([0 * pattern, (128 + contrast * pattern + noise).clip(0, 255), 0 * pattern + 230])
    face[68:73, 24:40, 0] = 110
    oval = cv2.ellipse(np.zeros((HEIGHT, WIDTH), np.uint8), ((31.5, 39.5), (WIDTH, HEIGHT), 0), 1, -1)
    frame, (x, y, w, h) = WALL.copy(), box_at(number)
    frame[y : y + h, x : x + w][oval > 0] = face[oval > 0]
    return frame


def film(person, n_frames=30):
    return np.array([picture(person, number) for number in range(n_frames)])


def detect(network, image, threshold):
    is_face = np.zeros(image.shape[:2], bool) if image.ndim == 2 else image[..., 2] > image[..., 0] + 100.0
    _, labels, boxes, _ = cv2.connectedComponentsWithStats(is_face.astype(np.uint8))
    rows = []
    for label, (x, y, w, h, area) in list(enumerate(boxes))[1:]:
        mouth = np.argwhere((labels == label) & (image[..., 0] > 70) & (image[..., 2] > 222))
        is_upright = len(mouth) and np.median(mouth[:, 0]) > y + 0.7 * h
        if area > 100:
            rows.append([x, y, w, h, *(LANDMARKS * (w, h) + (x, y)).ravel(), 0.93 if is_upright else 0.7])
    return np.reshape(rows, (-1, 15))


def embed(network, face):
    cells = cv2.resize(face[30:100, 28:84, 1], (8, 16), interpolation=cv2.INTER_AREA).ravel().astype("f")
    return 12 * (cells - cells.mean()) / max(cells.std(), 25) / 128**0.5


def install(set_attribute=setattr):
    # The face prior cannot tell how a toy leans.
    set_attribute(_crops, "_LEAN_COST", 1.0)
    set_attribute(YuNet, "detect", detect)
    set_attribute(SFace, "embed", embed)
    set_attribute(SFace, "load", lambda network: None)
