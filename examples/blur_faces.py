"""Blur every face but one, and keep the sound.

    skappear enroll gallery.npz Ada ada.jpg
    python examples/blur_faces.py clip.mp4 gallery.npz Ada blurred.mp4

A face that the detector misses stays visible, so watch the result before you share it.
"""

import sys

import cv2

from skappear import Tracks, load, read_video
from skappear.analysis import cut_out
from skappear.io import VideoWriter

source, gallery, spared, output = sys.argv[1:]
video = read_video(source)
faces = load(gallery).set_params(frame_rate=video.frame_rate)
tracks = Tracks.collect((frame, faces.update(frame.image, time=frame.time)) for frame in video.timed())
# A flicker may be a face too.
tracks = tracks.refine(min_length=0)

with VideoWriter(output, source=video) as writer:
    for frame, results in tracks.replay(video):
        for track, identity in results:
            x, y, w, h = track.box
            face = cut_out(frame.image, (x - w / 4, y - h / 4, 1.5 * w, 1.5 * h))
            if identity.label != spared and face.size:
                face[:] = cv2.resize(
                    cv2.resize(face, (4, 4), interpolation=cv2.INTER_AREA), face.shape[1::-1]
                )
        writer.write(frame.image, frame.time)
