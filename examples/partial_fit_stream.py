"""Learn one person's appearance from a stream, a frame at a time, starting from a prior of other people."""

import pickle

import numpy as np

from skappear import AppearanceFeatures, OnlinePoseManifold
from skappear.datasets import make_faces
from skappear.viz import PoseManifoldDisplay

faces = make_faces(n_people=7, n_frames=60)
X = AppearanceFeatures("pixels-1").transform(faces.images)
poses = np.array(["front", "left", "right", "up", "down"])[faces.pose]

others = faces.subject > 0
prior = OnlinePoseManifold().fit(X[others], poses[others], subject=faces.subject[others]).to_prior()

stream, held_out = (X[(faces.subject == 0) & (faces.session == session)] for session in (0, 1))
manifold = OnlinePoseManifold(prior=prior)
print("frames  pose   log-likelihood of another clip  model size")
for count, row in enumerate(stream, start=1):
    manifold.partial_fit(row[None])
    if count == 1 or count % 15 == 0:
        pose, size = manifold.poses_[manifold.last_pose_], len(pickle.dumps(manifold))
        print(f"{count:6}  {pose:5}  {manifold.score(held_out):30.1f}  {size / 1000:7.0f} kB")

PoseManifoldDisplay.from_estimator(manifold).figure_.savefig("pose_manifold.png")
print("Wrote pose_manifold.png")
