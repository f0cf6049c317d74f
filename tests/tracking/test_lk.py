import pickle

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV

from skappear import ManifoldTracker, OnlinePoseManifold, read_video
from skappear.datasets import make_face_clip, make_moving_target
from skappear.geometry import box_to_window, crop, iou, window_to_box
from skappear.io import read_otb
from skappear.manifold import face_prior
from skappear.tracking import ManifoldAppearance, SamplingSearch, TwoFrameAppearance
from skappear.tracking.papers.lk._alignment import align_prior, describe_windows, locate_crop

CONFIGURATIONS = ["lk", "lk-two-frame", "lk-frozen"]


@pytest.fixture(scope="module")
def scene():
    return make_moving_target(25)


def start(scene, configuration="lk", target="object", **parts):
    tracker = ManifoldTracker(target, configuration=configuration, random_state=0, **parts)
    return tracker.fit(scene.frames[0], scene.boxes[0])


@pytest.mark.parametrize("configuration", CONFIGURATIONS)
def test_it_follows_a_target_and_pickles_half_way(scene, configuration):
    tracker = start(scene, configuration)
    boxes = tracker.predict(scene.frames[1:])
    assert iou(boxes, scene.boxes[1:]).mean() > 0.7
    resumed = pickle.loads(pickle.dumps(tracker.partial_fit(scene.frames[1:10])))
    assert_array_equal(resumed.predict(scene.frames[10:]), boxes[9:])


@pytest.mark.parametrize("criterion", ["likelihood", "distance"])
def test_it_follows_a_turning_face_from_the_prior(criterion):
    clip = make_face_clip(n_frames=40)
    tracker = start(clip, target="face", appearance=ManifoldAppearance(criterion=criterion))
    assert iou(tracker.predict(clip.frames[1:]), clip.boxes[1:]).mean() > 0.6


def test_it_follows_scale_and_rotation():
    clip = make_face_clip(n_frames=2)
    x, y, w, h, _ = box_to_window(clip.boxes[0])
    frames = [crop(clip.frames[0], (x, y, 200 - t, 200 - t, -t / 2), (200, 200)) for t in range(31)]
    search = SamplingSearch(spread=(0.01, 0.01, 0.01, 0.01, 1))
    tracker = ManifoldTracker(configuration="lk-frozen", search=search, random_state=0)
    track = tracker.fit(frames, (100 - w / 2, 100 - h / 2, w, h)).track_
    assert track.angle == pytest.approx(15, abs=2)
    assert track.box[2:] == pytest.approx(np.array([w, h]) * 200 / 170, rel=0.04)


@pytest.mark.parametrize(("configuration", "n_learned"), [("lk", 5), ("lk-frozen", 0)])
def test_only_the_frozen_baseline_learns_nothing(scene, configuration, n_learned):
    tracker = start(scene, configuration, "face").partial_fit(scene.frames[1:5])
    assert tracker.parts_.appearance.manifold_.n_samples_seen_ == n_learned


@pytest.mark.parametrize("target", ["face", "object"])
@pytest.mark.parametrize("box", [(5, 5, 300, 6), (-10, -10, 40, 40), (300, 220, 40, 40), (9, 9, 1, 1)])
def test_odd_boxes_and_black_frames_give_finite_tracks(scene, target, box):
    black = np.zeros_like(scene.frames[0])
    for first in scene.frames[0], black:
        tracker = ManifoldTracker(target, configuration="lk", random_state=0).fit(first, box)
        for frame in black, scene.frames[1], black:
            track = tracker.update(frame)
            assert np.isfinite(track.box).all()
            assert 0.5 <= track.confidence <= 1


@pytest.mark.parametrize(
    ("parts", "message"),
    [
        ({"search": SamplingSearch(0)}, "n_samples"),
        ({"search": SamplingSearch(spread=(1, 1))}, "spread"),
        ({"appearance": ManifoldAppearance(criterion="l1")}, "criterion"),
        ({"appearance": ManifoldAppearance(OnlinePoseManifold(prior=face_prior("texture-1")))}, "texture-1"),
    ],
)
def test_bad_settings_are_named(scene, parts, message):
    with pytest.raises(ValueError, match=message):
        start(scene, **parts)


def test_the_prior_is_found_and_redrawn_in_a_looser_box():
    prior = face_prior("pixels-1")
    image = np.full((150, 150), 128, np.uint8)
    image[45:102, 40:97] = np.kron(128 + 40 * prior.subspaces.means[0].reshape(19, 19), np.ones((3, 3)))
    window = box_to_window((33, 20, 76, 95))
    assert iou(window_to_box(locate_crop(prior, image, window)), (40, 45, 57, 57)) > 0.85
    row = describe_windows(image, window[None])
    aligned = align_prior(prior, image, window)
    assert (
        np.linalg.norm(aligned.subspaces.means[0] - row) < np.linalg.norm(prior.subspaces.means[0] - row) / 2
    )


@pytest.mark.parametrize("name", ["David", "FaceOcc2", "Man"])
def test_it_follows_real_faces(data_home, name):
    folder = data_home / "sot" / "faces" / name
    truth = read_otb(folder / "groundtruth_rect.txt")
    frames = iter(read_video(folder if (folder / "img").is_dir() else folder / "video.mp4"))
    tracker = ManifoldTracker("face", configuration="lk", random_state=0).fit(next(frames), truth[0])
    overlaps = iou(tracker.predict(frames), truth[1:])
    # The search is random, and its score varies by about 0.05 with the seed and with rounding.
    assert np.mean(overlaps[:, None] > np.linspace(0, 1, 21)) > 0.5


@pytest.mark.parametrize("part", [ManifoldAppearance(memory=None), SamplingSearch(50), TwoFrameAppearance()])
def test_parts_clone(part):
    assert clone(part).get_params() == part.get_params()


def test_a_grid_search_reaches_the_parts(scene):
    def overlap(tracker, frames, boxes):
        return iou(tracker.predict(frames), boxes).mean()

    tracker = ManifoldTracker(configuration="lk", search=SamplingSearch(), random_state=0)
    search = GridSearchCV(tracker, {"search__n_samples": [1, 200]}, scoring=overlap, cv=[([0], range(1, 25))])
    assert search.fit(scene.frames, scene.boxes).best_params_ == {"search__n_samples": 200}
