"""Backgrounds and occluders for the generated scenes. Sizes are ``(width, height)``; colours are BGR."""

from itertools import pairwise

import cv2
import numpy as np
from numpy.typing import ArrayLike

_SUBPIXEL_BITS = 4
_SENSOR_NOISE = 3


def fill(image: np.ndarray, points: ArrayLike, colour: ArrayLike) -> None:
    """Paint a polygon with smooth edges at sub-pixel positions."""
    corners = np.rint((np.asarray(points) - 0.5) * 2**_SUBPIXEL_BITS).astype(np.int32)
    cv2.fillPoly(image, [corners], np.asarray(colour, dtype=float).tolist(), cv2.LINE_AA, _SUBPIXEL_BITS)


def oval(centre: ArrayLike, radii: ArrayLike, arc: tuple[float, float] = (0, 360)) -> np.ndarray:
    """Return the outline of an ellipse, or of an `arc` of it in degrees clockwise from the right."""
    angles = np.radians(np.linspace(*arc, 24))
    return np.asarray(centre) + np.asarray(radii) * np.column_stack([np.cos(angles), np.sin(angles)])


def mottle(size: tuple[int, int], grain: tuple[int, int], rng: np.random.Generator) -> np.ndarray:
    """Return smooth noise ``(h, w, 1)`` of about unit spread, in blobs `grain` pixels wide and high."""
    coarse = rng.standard_normal((size[1] // grain[1] + 2, size[0] // grain[0] + 2), dtype=np.float32)
    return cv2.resize(coarse, size, interpolation=cv2.INTER_CUBIC)[..., None]


def as_pixels(image: np.ndarray) -> np.ndarray:
    return np.clip(image, 0, 255).astype(np.uint8)


def texture(size: tuple[int, int], colour: ArrayLike, spread: float, rng: np.random.Generator) -> np.ndarray:
    """Return `colour` with blotches of light and hue."""
    hue = np.dstack([mottle(size, (12, 12), rng) for _ in range(3)])
    return as_pixels(np.asarray(colour) + spread * (mottle(size, (5, 5), rng) + 0.5 * hue))


def park(size: tuple[int, int], rng: np.random.Generator) -> np.ndarray:
    """Return sky, distant woods, a lawn and a broad path."""
    width, height = size
    depth = np.linspace(0, 1, height)[:, None, None]
    clouds = np.clip(mottle(size, (width // 5, height // 9), rng) - 0.3, 0, 1)
    image = as_pixels((235, 196, 150) + depth * (30, 100, 190) + 35 * clouds)
    for level, colour in ((0.33, (160, 165, 125)), (0.39, (105, 140, 85))):
        for x in np.arange(0, 1.05, 0.035):
            radius = height * rng.uniform(0.045, 0.09)
            fill(image, oval((x * width, level * height), (radius, radius)), colour + rng.normal(0, 5, 1))
    lawn = (92, 172, 128) - depth * (30, 30, 35) + 5 * mottle(size, (width // 10, height // 30), rng)
    path = (176, 198, 212) + 3 * mottle(size, (width // 20, height // 40), rng)
    is_path = np.abs(depth + 0.004 * mottle(size, (width // 8, height), rng) - 0.78) < 0.13
    scenery = np.where(is_path, path, np.where(depth > 0.41, lawn, image))
    return as_pixels(scenery + 4 * (depth > 0.3) * mottle(size, (2, 2), rng))


def room(size: tuple[int, int], rng: np.random.Generator) -> np.ndarray:
    """Return a wall with shelves of books."""
    width, height = size
    image = as_pixels(
        (200, 196, 184) + rng.normal(0, 8, 3) + 3 * mottle(size, (width // 4, height // 3), rng)
    )
    for shelf in (int(0.3 * height), int(0.62 * height), int(0.94 * height)):
        edges = np.cumsum(rng.integers(width // 60, width // 25, 60))
        for left, right in pairwise(edges):
            if rng.random() < 0.7:
                top = shelf - int(height * rng.uniform(0.13, 0.22))
                image[top:shelf, left : right - 1] = rng.uniform(110, 190, 3)
        image[shelf : shelf + height // 50] = (105, 125, 150)
    return cv2.GaussianBlur(image, (0, 0), height / 200)


def tree(size: tuple[int, int], columns: tuple[int, int], rng: np.random.Generator) -> np.ndarray:
    """Return a tree near the camera as BGRA, its trunk over `columns` and its crown out of the way."""
    left, right = columns
    middle, half, height = (left + right) / 2, (right - left) / 2, size[1]
    rows = np.linspace(0, 0.98, 30)
    flare = half + 0.3 * half * np.clip((rows - 0.85) / 0.13, 0, 1) ** 2
    outline = np.column_stack([np.r_[middle - flare, middle + flare[::-1]], np.r_[rows, rows[::-1]] * height])
    roundness = np.cos(np.clip((np.arange(size[0]) - middle + 0.3 * half) / half, -1.2, 1.2))[:, None]
    bark = 0.55 + 0.5 * roundness + 0.09 * mottle(size, (4, 45), rng) + 0.03 * mottle(size, (2, 6), rng)
    image, alpha = as_pixels(bark * (62, 88, 118)), np.zeros(size[::-1], np.uint8)
    fill(alpha, outline, [255])
    for shade in np.linspace(0.6, 1.15, 260):
        across = rng.uniform(-1, 1)
        centre = (middle + 2.6 * half * across, height * rng.uniform(-0.05, 0.2 - 0.17 * across**2))
        radius = height * rng.uniform(0.03, 0.05) / shade**2
        fill(image, oval(centre, (radius + 2, radius + 2)), shade * np.array([60, 135, 72]))
        fill(alpha, oval(centre, (radius, radius)), [255])
    return np.dstack([image, alpha])


def lay_over(frames: np.ndarray, layer: np.ndarray) -> None:
    """Blend one BGRA `layer` into each of `frames`, in place."""
    x, y, w, h = cv2.boundingRect(np.ascontiguousarray(layer[..., 3]))
    area = np.s_[y : y + h, x : x + w]
    colours, opacity = np.ascontiguousarray(layer[area][..., :3]), layer[area][..., 3] / np.float32(255)
    for frame in frames:
        frame[area] = cv2.blendLinear(colours, frame[area], opacity, 1 - opacity)


def add_sensor_noise(frames: np.ndarray, rng: np.random.Generator) -> None:
    """Add slight noise in place, cutting each frame's from one larger sheet, which is quicker."""
    height, width = frames.shape[1:3]
    sheet = rng.integers(0, 2 * _SENSOR_NOISE + 1, (height + 32, width + 32, 3), dtype=np.uint8)
    for frame, (y, x) in zip(frames, rng.integers(0, 32, (len(frames), 2)), strict=True):
        cv2.addWeighted(frame, 1, sheet[y : y + height, x : x + width], 1, -_SENSOR_NOISE, dst=frame)
