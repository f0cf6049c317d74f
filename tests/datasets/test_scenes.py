import numpy as np
import pytest
from sklearn.neighbors import KNeighborsClassifier

from skappear.datasets import make_crossing, make_face_clip, make_faces, make_moving_target, make_walker
from skappear.geometry import box_to_window, crop


@pytest.mark.parametrize("make", [make_moving_target, make_walker, make_crossing, make_face_clip])
def test_scenes_are_seeded(make):
    first, again, other = (make(n_frames=4, random_state=seed) for seed in (1, 1, 2))
    assert np.array_equal(first.frames, again.frames) and np.array_equal(first.boxes, again.boxes)
    assert not np.array_equal(first.frames, other.frames)


def test_the_square_moves_hides_and_goes():
    scene = make_moving_target(90, pillar=(120, 200), removed_at=85)
    assert scene.frames.shape == (90, 240, 320, 3) and scene.boxes[10].tolist() == [40, 100, 40, 40]
    assert scene.visibility[[30, 40, 50, 70, 80, 85]].tolist() == [1, 0.5, 0, 0, 0.5, 0]
    assert np.abs(scene.frames[50].astype(int) - scene.frames[70]).max() <= 6
    assert np.isnan(scene.boxes[85:]).all()


def test_the_walker_stays_in_the_box_and_repeats_each_period():
    scene = make_walker(42, period=20, tree=False)
    for frame, (x, y, w, h) in zip(scene.frames[:20], scene.boxes, strict=False):
        rows, columns = np.nonzero(
            np.abs(frame[:, :120].astype(int) - scene.frames[-1, :, :120]).max(axis=2) > 40
        )
        assert (
            x - 8 <= columns.min() < columns.max() <= x + w + 5
            and y - 2 <= rows.min() < rows.max() <= y + h + 2
        )
    views = [crop(scene.frames[t], box_to_window(scene.boxes[t]), (20, 48)).astype(int) for t in (0, 5, 20)]
    assert np.abs(views[0] - views[2]).mean() < 0.5 * np.abs(views[0] - views[1]).mean()


def test_the_tree_hides_the_walker_when_visibility_says_so():
    scene = make_walker()
    is_red = (scene.frames[..., 2] > 150) & (scene.frames[..., 1] < 70)
    assert scene.visibility[:58].min() == 1 and (scene.visibility == 0).sum() >= 20
    assert not is_red[scene.visibility == 0].any() and is_red[scene.visibility == 1].any(axis=(1, 2)).all()


@pytest.mark.parametrize("turn_back", [False, True])
def test_walkers_overlap_and_the_hidden_one_is_not_detected(turn_back):
    scene = make_crossing(2, turn_back=turn_back)
    assert scene.visibility[:, 0].min() == 1 and (scene.visibility[:, 1] < 1).sum() >= 14
    assert (scene.boxes[-1, 0, 0] < scene.boxes[-1, 1, 0]) == turn_back
    assert (scene.detections[60][:, 4] > 0.7).sum() <= 1


def test_faces_can_be_told_apart_across_sessions_and_show_every_pose():
    faces = make_faces(4, 30)
    rows, is_first = faces.images.reshape(240, -1), faces.session == 0
    nearest = KNeighborsClassifier(1).fit(rows[is_first], faces.subject[is_first])
    assert nearest.score(rows[~is_first], faces.subject[~is_first]) > 0.7
    assert set(faces.pose) == set(range(5)) and len(set(faces.sequence)) == 8
