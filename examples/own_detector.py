"""Track people with a detector of your own, run on every third frame."""

import cv2
import numpy as np

from skappear import MultiTargetTracker
from skappear.datasets import make_crossing
from skappear.io import VideoWriter
from skappear.viz import Overlay

scene = make_crossing(n_people=2)  # For a file, loop over skappear.read_video("clip.mp4").
empty_park = np.median(scene.frames[::5], axis=0).astype(np.uint8)


def detect(frame: np.ndarray) -> np.ndarray:
    """Stand in for YOLO or any other detector that gives rows of left, top, right, bottom, score."""
    changed = (cv2.absdiff(frame, empty_park).max(axis=2) > 40).astype(np.uint8)
    blobs = cv2.connectedComponentsWithStats(cv2.dilate(changed, np.ones((3, 3), np.uint8)))[2][1:]
    return np.array([(x, y, x + w, y + h, 0.9) for x, y, w, h, area in blobs if area > 300]).reshape(-1, 5)


tracker = MultiTargetTracker("person", frame_rate=scene.frame_rate, box_format="xyxy")
overlay = Overlay()
statuses: dict[int, str] = {}
with VideoWriter("people.mp4", scene.frame_rate) as video:
    for number, frame in enumerate(scene.frames):
        # None says that the detector did not run; an empty array, that it saw nobody.
        tracks = tracker.update(frame, None if number % 3 else detect(frame))
        for track in tracks:
            if statuses.get(track.id) != track.status:
                statuses[track.id] = track.status
                print(f"frame {number:3}: person {track.id} is {track.status}")
        video.write(overlay.draw(frame, tracks, number / scene.frame_rate))
print("Wrote people.mp4")
