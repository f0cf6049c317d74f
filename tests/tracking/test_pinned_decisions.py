"""How a pinned target chooses among candidates whose log odds are given, so that no fitted weight counts."""

from dataclasses import replace

import cv2
import numpy as np
import pytest

from skappear import ManifoldTracker
from skappear.tracking._association import Association, Settings
from skappear.tracking._cues import CUES, Looks
from skappear.tracking._parts import Candidate
from skappear.tracking.colour import colour_signature

WORLD = cv2.resize(np.random.default_rng(0).uniform(60, 200, (24, 48, 3)), (480, 240)).astype(np.uint8)
SURE, NEVER = 9.0, -20.0
SETTINGS = Settings(
    follow_odds=-1, return_odds=0, sure_odds=2, hysteresis=1.5, probation=1.5, gait_odds=15, step_seconds=0.01
)


def offer(x, odds, side=30, shown=None, **looks):
    return Candidate(
        np.array([x, 120, side, side, 0.0]), None, looks=Looks(**looks), shown=shown, finding=odds
    )


class Offers:
    """A search that proposes what it is told to, and notes what it was asked."""

    def start(self, scene, window, setup):
        self.offers, self.n_learned, self.n_proposals = [], 0, 0

    def carry(self, scene, appearance):
        pass

    def glance(self, scene, appearance, prediction):
        return None

    def propose(self, scene, appearance, prediction, leads, doubt):
        self.prediction, self.leads, self.n_proposals = prediction, leads, self.n_proposals + 1
        return [replace(each, signature=colour_signature(scene.image, each.window)) for each in self.offers]

    def learn(self, scene, appearance, candidate, weight):
        self.n_learned, self.weight = self.n_learned + 1, weight


class Stage:
    """A target that has stood at x = 100 for a second."""

    def __init__(self, **settings):
        association = replace(Association.load("default"), settings=replace(SETTINGS, **settings))
        self.tracker = ManifoldTracker(verifier=None, association=association, search=Offers())
        self.tracker.fit(self.draw([offer(100, SURE)]), (85, 105, 30, 30))
        self.search, self.tracker.engine_.judge.supervisor = self.tracker.parts_.search, self.judge
        self.play(25, offer(100, SURE))

    def draw(self, offers, pan=0):
        frame = WORLD[:, pan : pan + 320].copy()
        for x in (int(each.window[0]) for each in offers if each.finding > NEVER):
            frame[105:135, x - 15 : x + 15] = (20, 20, 230)
        return frame

    def judge(self, decision):
        if decision.part not in ("follow", "return"):
            return decision.odds
        self.cues = dict(zip(CUES[decision.part], decision.cues.T, strict=True))
        return np.array([candidate.finding for _, candidate in decision.pairs])

    def play(self, n_frames, *offers, pan=0):
        """Return the centre's x after `n_frames` of these offers."""
        self.search.offers = offers
        x, _, w, _ = self.tracker.partial_fit([self.draw(offers, pan)] * n_frames).track_.box
        return x + w / 2

    def hide(self):
        self.play(25, offer(290, NEVER))
        return self


@pytest.mark.parametrize(("odds", "expected"), [(1.5, 130), (5, 70)])
def test_a_return_gives_way_only_to_a_much_better_candidate(odds, expected):
    stage = Stage().hide()
    stage.play(3, offer(130, 1))
    assert stage.play(1, offer(130, 1), offer(70, odds)) == expected


def test_a_return_is_reported_at_once_but_learned_only_after_probation():
    stage = Stage().hide()
    n_learned = stage.search.n_learned
    assert stage.play(3, offer(130, 3)) == 130
    assert stage.search.n_learned == n_learned
    stage.play(25, offer(130, 3))
    assert stage.search.n_learned > n_learned


@pytest.mark.parametrize(("odds", "expected"), [(1, 130), (-1, 70)])
def test_the_gait_chooses_only_among_candidates_that_would_each_do(odds, expected):
    assert Stage().hide().play(1, offer(130, odds, gait=0.8), offer(70, 2)) == expected


@pytest.mark.parametrize("gait", [0.5, -0.5])
def test_someone_out_of_step_stays_on_probation_for_longer(gait):
    stage = Stage().hide()
    n_learned = stage.search.n_learned
    stage.play(25, offer(130, 3, gait=gait))
    assert (stage.search.n_learned > n_learned) == (gait > 0)


@pytest.mark.parametrize(("persistence", "is_learned"), [(0, False), (0.6, True)])
def test_a_weak_return_that_lasts_ends_its_probation(persistence, is_learned):
    stage = Stage(persistence=persistence).hide()
    n_learned = stage.search.n_learned
    stage.play(75, offer(130, 0.1))
    assert (stage.search.n_learned > n_learned) == is_learned


def test_a_return_ends_its_probation_though_its_first_tracklet_no_longer_fits_it():
    stage = Stage().hide()
    n_learned = stage.search.n_learned
    stage.play(3, offer(130, 3, side=90))
    stage.play(18, offer(130, 3, side=12))
    assert stage.search.n_learned > n_learned


def test_clutter_is_what_other_places_have_reached_since_the_target_was_hidden():
    stage = Stage(return_odds=5).hide()
    stage.play(30, offer(40, 1), offer(200, -2))
    assert stage.cues["clutter"] / stage.cues["absence"] == pytest.approx([-2 + 3, 1 + 3])
    stage.play(40, offer(40, SURE))
    stage.play(8, offer(200, -3))
    assert stage.cues["absence"] > 0 and stage.cues["clutter"] == pytest.approx([0])


def test_between_full_steps_its_own_tracklet_carries_one_on_probation():
    stage = Stage(step_seconds=0.2, probation=20).hide()
    stage.play(10, offer(130, 3))
    n_proposals = stage.search.n_proposals
    centres = [stage.play(1, offer(x, 3)) for x in range(133, 160, 3)]
    assert centres == pytest.approx(range(133, 160, 3), abs=1.5)
    assert stage.search.n_proposals == n_proposals + 3


@pytest.mark.parametrize(("x", "expected"), [(100, 0), (200, 1)])
def test_a_bystander_who_lingers_where_the_hidden_target_should_be_may_be_the_target(x, expected):
    stage = Stage()
    stage.play(25, offer(100, SURE), offer(150, 0))
    for step in np.linspace(150, x, 12):
        stage.play(1, offer(step, -5))
    stage.play(50, offer(x, -5))
    assert stage.cues["bystander"] == pytest.approx([expected], abs=0.2)


def test_whoever_is_in_sight_beside_the_target_is_known_as_a_bystander():
    stage = Stage()
    stage.play(25, offer(100, SURE), offer(200, 0))
    assert stage.cues["bystander"] == pytest.approx([0, 1], abs=0.2)


@pytest.mark.parametrize("is_steady", [True, False])
def test_only_a_steady_targets_forecast_runs_on_past_a_doubtful_match_that_sticks(is_steady):
    def forecast(stubbornness):
        stage = Stage(stubbornness=stubbornness)
        for step in range(150):
            stage.play(1, offer(100 + step + (0 if is_steady else 20 * np.sin(step / 3)), SURE))
        stage.play(8, offer(249, -0.5, match=-1))
        return stage.search.prediction.window[0]

    assert (abs(forecast(5) - forecast(0)) > 2) == is_steady


def test_a_steady_target_in_doubt_is_sought_nearer_to_its_size_in_the_clear():
    def side(restoring):
        stage = Stage(restoring=restoring)
        stage.play(6, offer(100, -0.5, 18))
        return stage.search.prediction.window[2]

    assert side(0) == pytest.approx(18) and side(0.8) > 22


def test_after_a_jolt_of_the_camera_the_last_box_is_searched_too():
    stage = Stage()
    assert stage.search.leads == []
    stage.play(1, offer(100, SURE), pan=40)
    assert stage.search.prediction.window[0] == pytest.approx(60, abs=5)
    assert [lead[0] for lead in stage.search.leads] == [100]


def test_a_target_that_shrank_as_it_was_covered_is_sought_at_its_size_in_the_clear():
    stage = Stage()
    for side in (26, 22, 18, 14):
        stage.play(1, offer(100, 0.5, side))
    assert stage.hide().search.prediction.window[2] == pytest.approx(30, abs=4)


def test_the_corrected_box_is_reported_but_not_fed_back():
    stage = Stage()
    assert stage.play(10, offer(100, SURE, shown=np.array([106.0, 120, 30, 30, 0]))) == 106
    assert stage.search.prediction.window[0] == pytest.approx(100, abs=1)


@pytest.mark.parametrize(("odds", "status", "weight"), [(0.5, "visible", 0.25), (-0.7, "occluded", 0.1)])
def test_a_doubtful_target_is_followed_and_slowly_learned_but_not_called_visible(odds, status, weight):
    stage = Stage(shown_odds=-0.2, least_trust=0.1)
    n_learned = stage.search.n_learned
    assert stage.play(10, offer(108, odds)) == 108
    assert stage.tracker.track_.status == status
    assert (stage.search.n_learned, stage.search.weight) == (n_learned + 10, weight)
    assert stage.search.prediction.window[0] == pytest.approx(108, abs=2)


def test_a_poor_candidate_is_a_better_guess_than_an_old_forecast():
    stage = Stage().hide()
    assert stage.play(2, offer(250, -1)) == pytest.approx(100, abs=2)
    stage.play(115, offer(290, NEVER))
    assert stage.play(1, offer(250, -1)) == 250
    assert stage.tracker.track_.status == "occluded"


def test_a_target_that_still_shows_when_a_dissolve_is_found_does_not_cross_it():
    stage = Stage()
    engine, camera = stage.tracker.engine_, stage.tracker._camera
    engine.step(replace(camera.see(stage.draw(stage.search.offers)), cut=True))
    stage.play(2, offer(100, SURE))
    assert stage.tracker.track_.status == "visible"
    stage.play(25, offer(100, SURE, match=-0.6))
    assert stage.tracker.track_.status == "lost"
