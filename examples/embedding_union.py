"""Recognise from an embedding, alone and beside the built-in features, on drawn faces."""

import cv2
import numpy as np
from sklearn.pipeline import make_union
from sklearn.preprocessing import FunctionTransformer

from skappear import AppearanceFeatures, ManifoldRecognizer, OnlinePoseManifold, make_streaming_pipeline
from skappear.datasets import make_faces


def embed(crops: np.ndarray) -> np.ndarray:
    """Return a row for each crop. Call your network here; this stand-in is a colour histogram."""
    histograms = [cv2.calcHist([crop], [0, 1, 2], None, [4, 4, 4], [0, 256] * 3).ravel() for crop in crops]
    return np.sqrt(histograms)


faces = make_faces(n_people=12, n_frames=30)
generic = faces.subject < 4
enrolled, tested = (~generic & (faces.session == session) for session in (0, 1))

for title, features in {
    "embedding alone": FunctionTransformer(embed),
    "texture and embedding": make_union(AppearanceFeatures(), FunctionTransformer(embed)),
}.items():
    # A prior belongs to its features, so fit one on other people.
    rows = features.fit_transform(faces.images[generic])
    prior = OnlinePoseManifold().fit(rows, faces.pose[generic], subject=faces.subject[generic]).to_prior()
    model = make_streaming_pipeline(features, ManifoldRecognizer(prior=prior))
    model.fit(faces.images[enrolled], faces.subject[enrolled])
    names = model.predict(faces.images[tested], sequence=faces.sequence[tested])
    print(f"{title}: {np.mean(names == faces.subject[tested]):.1%} of frames named rightly")
