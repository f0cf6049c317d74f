"""Choose a recogniser's features and size by cross-validation, on drawn faces."""

import sklearn
from sklearn.model_selection import GridSearchCV, PredefinedSplit
from sklearn.pipeline import make_pipeline

from skappear import AppearanceFeatures, ManifoldRecognizer
from skappear.datasets import make_faces

faces = make_faces(n_people=4, n_frames=60)
search = GridSearchCV(
    make_pipeline(AppearanceFeatures(), ManifoldRecognizer(prior="face")),
    {"appearancefeatures__recipe": ["pixels-1", "texture-1"], "manifoldrecognizer__n_components": [3, 10]},
    # Split by session: neighbouring frames of one video are too alike to test each other.
    cv=PredefinedSplit(faces.session),
)
# With routing on, `sequence` reaches `score` as well as `fit`, so the search measures accuracy on video.
with sklearn.config_context(enable_metadata_routing=True):
    search.fit(faces.images, faces.subject, sequence=faces.sequence)

for parameters, score in zip(
    search.cv_results_["params"], search.cv_results_["mean_test_score"], strict=True
):
    print(f"{score:6.1%}", *parameters.values())
