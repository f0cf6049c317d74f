"""Every release must open version-2.npz, which holds what that format version added.

Running this file writes it. That is only for making a new version's file.
"""

import runpy
from pathlib import Path

import numpy as np
import pytest
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import FeatureUnion

import skappear as sk
from skappear.io import read_archive
from skappear.persistence import _MODULE_OF
from skappear.recognition import sface_calibration

MODELS = Path(__file__).with_name("version-2.npz")
ROWS = np.repeat(np.eye(3, 6), 5, axis=0) + np.sin(np.arange(90)).reshape(15, 6) / 20


def test_the_gallery_names_learns_and_forgets(toys):
    gallery = dict(sk.load(MODELS).transformer_list)["gallery"]
    gallery.enroll("Cy", toys.picture(4)).forget("=Bo")
    assert [gallery.identify(toys.picture(k))[0][1].label for k in (0, 2, 4)] == ["Zoë", None, "Cy"]


def test_the_pipeline_goes_on_learning():
    pipeline = dict(sk.load(MODELS).transformer_list)["pipeline"]
    assert pipeline.partial_fit(ROWS[10:], [2] * 5).predict(ROWS[::5]).tolist() == [0, 1, 2]


@pytest.mark.parametrize("name", sorted(set(_MODULE_OF) - {"LocallyLinearEmbedding", "SpectralEmbedding"}))
def test_the_files_hold_every_class(name):
    files = MODELS.parent.glob("version-?.npz")
    assert name in {entry["class"] for file in files for entry in read_archive(file)[0]["objects"]}


if __name__ == "__main__":
    toys = runpy.run_path(str(Path(__file__).with_name("stand_ins.py")))
    toys["install"]()
    gallery = sk.FaceIdentifier(None, calibration=sface_calibration())
    reducer = FrozenEstimator(sk.IncrementalSubspace(3).fit(ROWS))
    pipeline = sk.make_streaming_pipeline(reducer, sk.ManifoldRecognizer(1, 1))
    models = {
        "gallery": gallery.enroll("Zoë", toys["film"](0)).enroll("=Bo", toys["picture"](2)),
        "pipeline": pipeline.partial_fit(ROWS[:10], [0] * 5 + [1] * 5),
    }
    sk.save(FeatureUnion(list(models.items())), MODELS)
