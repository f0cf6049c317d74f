from dataclasses import replace

import numpy as np
import pytest
from scipy.special import expit
from skappear.eval.fit._episodes import Episode, Samples
from skappear.eval.fit._fitting import Plan, Step, fit_association
from skappear.eval.fit._models import fit_parts, unfitted
from skappear.eval.fit._occluders import occluded
from skappear.eval.fit._one_target import _shortened
from skappear.eval.fit.cli import app
from skappear.eval.tasks import Pursuit, Tracking
from skappear.eval.tasks._pursuits import as_clip
from typer.testing import CliRunner

from skappear.datasets import make_moving_target
from skappear.tracking import CUES


def episode(fold, **scene):
    case = Pursuit.of_clip("square", as_clip(make_moving_target(**scene), "object"))
    return Episode("squares", Tracking(), replace(case, fold=fold), {"verifier": None})


def test_known_weights_are_recovered_and_one_of_the_wrong_sign_is_dropped():
    names = CUES["follow"]
    true = np.array([{"match": 1.5, "distance": -1.0, "colour": -0.5}.get(name, 0) for name in names])
    cues = np.random.default_rng(0).normal(size=(1500, len(names)))
    part = fit_parts([{"follow": Samples(cues, expit(cues @ true + 0.5))}], unfitted()).parts["follow"]
    weights = dict(zip(names, part.weights, strict=True))
    assert (weights["match"], weights["distance"], part.bias) == pytest.approx((1.5, -1, 0.5), abs=0.2)
    assert weights["colour"] == 0


def test_a_passer_by_is_painted_where_the_target_is_called_covered():
    case = episode(0, n_frames=280).case
    cases = [each for seed in range(4) for each in occluded(case, np.random.default_rng(seed))]
    assert {each.shade is None for each in cases} == {True, False}
    for each in cases:
        changed = []
        for painted, plain, (x, y, w, h) in zip(
            each.frames(), each.footage, each.boxes.astype(int), strict=True
        ):
            changed.append((painted != plain)[y : y + h, x : x + w].any(axis=2).mean())
        assert (changed[0], max(changed), changed[-1]) == pytest.approx((0, 1, 0), abs=0.02)
        assert each.covered == pytest.approx(np.multiply(changed, each.shade is None), abs=0.08)


def test_a_long_walk_to_a_pillar_is_shortened_but_starts_in_the_clear():
    case = Pursuit.of_clip("walk", as_clip(make_moving_target(600), "object"))
    boxes = np.array([(min(frame, 200), 10, 20, 20) for frame in range(600)], float)
    short = _shortened(replace(case, boxes=boxes, pillar=(190, 230)))
    assert short.size < 500
    assert (short.boxes[:40, 0] + 20 <= 190).all()


def test_a_fold_learns_nothing_from_its_own_footage():
    kept = episode(1, n_frames=45, pillar=(70, 140))
    fits = [
        fit_association(Plan([kept, other], {}, {}), dict.fromkeys([None, 0], unfitted()), "g")
        for other in (episode(0, n_frames=12), episode(0, n_frames=25, pillar=(50, 120)))
    ]
    without, everything = ([fit[fold].parts["follow"].weights for fit in fits] for fold in (0, None))
    assert (without[0] == without[1]).all()
    assert (without[0] != unfitted().parts["follow"].weights).any()
    assert (everything[0] != everything[1]).any()


def test_a_refit_after_forgetting_uses_only_the_later_rounds():
    plan, start = Plan([episode(0, n_frames=45, pillar=(70, 140))], {}, {}), {None: unfitted()}
    afresh = fit_association(plan, fit_association(plan, start, "g"), "r")[None].parts["follow"].weights
    forgot, kept = (
        fit_association(plan, start, each)[None].parts["follow"].weights for each in ("gfr", "gr")
    )
    assert forgot == pytest.approx(afresh) and kept != pytest.approx(afresh)


def test_the_search_mends_a_bad_setting_and_leaves_an_idle_one():
    start = unfitted()
    start = replace(start, settings=replace(start.settings, follow_odds=10, return_odds=99))
    steps = {"follow_odds": Step(10), "verifier_size": Step(2, multiplies=True)}
    episodes = [episode(0, n_frames=n_frames) for n_frames in range(15, 20)]
    found = fit_association(
        Plan(episodes, steps, {"squares": lambda scores: scores["AUC"]}), {None: start}, "s"
    )
    assert found[None].settings == replace(start.settings, follow_odds=0)
    wary = Plan(episodes, steps, {"squares": lambda scores: scores["AUC"]}, least_effect=3)
    assert fit_association(wary, {None: start}, "s")[None].settings == start.settings


@pytest.mark.parametrize(
    ("arguments", "cause"), [(["own.json"], "--otb, --mot"), (["clip.mp4", "--otb", "."], "end in .json")]
)
def test_the_command_names_what_is_wrong(arguments, cause):
    assert cause in str(CliRunner().invoke(app, ["own", *arguments]).exception)
