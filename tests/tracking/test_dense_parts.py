"""What the pose manifold, the colour posterior and the verifier's boxes each add to the default search."""

from dataclasses import replace

import numpy as np

from skappear.geometry import iou, window_to_box
from skappear.tracking import ContrastAppearance, DenseSearch
from skappear.tracking._association import Settings
from skappear.tracking._parts import Prediction, make_setup
from skappear.tracking._scene import Camera

WINDOW = np.array([160.0, 120, 40, 40, 0])


def blocks(seed, n, side):
    cells = np.random.default_rng(seed).integers(0, 256, (n, n, 1), np.uint8)
    return np.kron(cells, np.ones((side, side, 3), np.uint8))


def showing(look, left=140):
    frame = blocks(0, 40, 8)[:240] // 4 + 96
    frame[100:140, left : left + 40] = look
    return Camera(25).see(frame)


FRONT, SIDE, STRANGER = (showing(blocks(seed, 5, 8)) for seed in (1, 2, 3))


def setup(**settings):
    usual = make_setup("object", 25, 0)
    return replace(usual, association=replace(usual.association, settings=Settings(**settings)))


def taught(*spells, **settings):
    """Return an appearance that has learned each scene for its seconds, ten times a second."""
    appearance, scenes = ContrastAppearance(), [scene for scene, s in spells for _ in range(round(10 * s))]
    appearance.start(scenes[0], WINDOW, setup(**settings))
    for index, scene in enumerate(scenes, 1):
        appearance.learn(replace(scene, time=index / 10), WINDOW)
    return appearance


def explained(appearance, scene):
    return appearance.observe(scene, appearance.area(scene, WINDOW)).looks.manifold


def test_the_manifold_knows_an_earlier_pose_from_a_stranger():
    appearance = taught((FRONT, 2), (SIDE, 4))
    assert explained(appearance, FRONT) > explained(appearance, STRANGER) + 0.4


def test_the_poor_scores_of_a_doubtful_view_do_not_become_the_usual_ones():
    appearance = taught((FRONT, 2))
    usual = appearance._usual.copy()
    for index in range(21, 31):
        scene = replace(STRANGER, time=index / 10)
        appearance.update(scene, appearance.observe(scene, appearance.area(scene, WINDOW)), WINDOW, 0.2)
    assert np.allclose(appearance._usual, usual, rtol=0.02)


def test_the_manifold_keeps_the_filter_aimed_at_an_earlier_pose():
    with_it, without = (
        taught((FRONT, 2), (SIDE, 4), manifold_share=share, view_seconds=1).confidence(FRONT, WINDOW)
        for share in (0.7, 0)
    )
    assert with_it > without + 0.1


def test_what_covers_the_target_for_a_moment_opens_no_pose():
    brief, lasting = (explained(taught((FRONT, 2), (STRANGER, seconds)), STRANGER) for seconds in (0.3, 2))
    assert brief < lasting - 0.4


def test_colour_finds_a_target_whose_pattern_has_changed():
    red = np.array([0, 0, 128], np.uint8)
    before, after = showing(blocks(1, 5, 8) // 2 + red), showing(blocks(2, 20, 2) // 2 + red, left=170)
    appearance = taught((before, 1), colour_weight=1.2)
    area = appearance.area(after, WINDOW)
    response = appearance.respond(area)
    down, across = (np.array(np.unravel_index(response.argmax(), response.shape)) - len(response) // 2) / 2
    assert iou(window_to_box(area.window_at((across, down))), (170, 100, 40, 40)) > 0.6
    assert response.max() > 0.5


class Insistent:
    """A verifier that always proposes one far box."""

    def start(self, image, box):
        pass

    def propose(self, image, box, wide):
        return [(20, 20, 40, 40, 0.99)]


def test_the_verifiers_box_is_a_candidate_where_the_filter_has_no_peak():
    search, appearance = DenseSearch(), taught((FRONT, 1))
    search.start(FRONT, WINDOW, replace(setup(), verifier=Insistent()))
    candidates = search.propose(replace(FRONT, time=0.2), appearance, Prediction(WINDOW, 2.0, 0.0), [], False)
    assert iou([window_to_box(each.window) for each in candidates], (20, 20, 40, 40)).max() > 0.6
