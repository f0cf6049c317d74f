"""Lim, Morariu, Camps and Sznaier's experiments: figures 1, 2 and 4 to 10."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from skappear import ManifoldTracker
from skappear.datasets import Clip, Crowd
from skappear.geometry import box_to_window, crop, to_bgr
from skappear.tracking import ForecastAppearance

from .. import _plots
from .._results import Results
from .._task import Run, Task, tell
from ..tasks import Forecasting, LongOcclusion
from ._dam_gait import PUBLISHED, forecasters, gait_sections, published_model
from ._dam_tasks import N_LEARNED, Crossings, LayeredAppearance, Panning, template_likelihood
from ._experiment import Claim, Experiment, Section, comparison, scores_of
from ._figures import at_times, picture_rows

_OURS, _VELOCITY, _ADAPTIVE = "with our departures", "constant velocity", "adaptive template"
_USUALLY = 0.5  # "it can" is taken to mean in more than this share of cases
_N_SHOWN = 4
_ALWAYS_VISIBLE = 1e-9


class DAMExperiment(Experiment):
    """The experiments of Lim, Morariu, Camps and Sznaier, with the parameters of `Experiment`.

    Aligned crops of walks serve figures 1 and 4 to 6, clips or crowds 2, 7 and 10, and crowds 8 and 9.

    References
    ----------
    Lim, Morariu, Camps and Sznaier, "Dynamic Appearance Modeling for Human Tracking", CVPR 2006.
    """

    title = "Dynamic appearance modeling for human tracking"
    reference = "After H. Lim, V. I. Morariu, O. I. Camps and M. Sznaier, CVPR 2006."
    takes = (np.ndarray, Clip, Crowd)

    def sections(self) -> Iterator[Section]:
        task = Forecasting(N_LEARNED)
        walks = self._data("Gait", np.ndarray) or task.generate()
        figure_1, *figures_4_to_6 = gait_sections(self._evaluate(task, walks, forecasters()))
        figure_2, figure_7 = self._occlusion()
        yield from (figure_1, figure_2, *figures_4_to_6, figure_7, *self._crossings(), self._moving_camera())

    def _scenes(self, part: str, task: Task) -> Mapping[str, Any]:
        """Return the data given for `task`, if they hold a case for it, or else its generated scenes."""
        data = self._data(part, *task.takes)
        if data and any(list(task.cases(name, data[name])) for name in data):
            return data
        if data:
            self._sources[part] = "generated, since the data named hold no such case"
        return task.generate()

    def _occlusion(self) -> tuple[Section, Section]:
        adaptive = ForecastAppearance(
            forecast=False, occlusion_threshold=_ALWAYS_VISIBLE, learning_threshold=0
        )
        methods = {
            PUBLISHED: _published(),
            _VELOCITY: _published("dam-velocity"),
            _ADAPTIVE: ManifoldTracker(configuration="dam", appearance=adaptive),
            _OURS: ManifoldTracker(configuration="dam"),
        }
        task = LongOcclusion()
        results = self._evaluate(task, self._scenes("Occlusion by the scene", task), methods, sampled=True)
        shown, score = _median_case(results, PUBLISHED), "final overlap"
        recovered = {method: scores_of(results, method, "recovered") for method in methods}
        return Section(
            "Figure 2: constant velocity behind an obstacle",
            "A walker passes behind a painted pillar. Condensation follows the predicted templates, moved at "
            "constant velocity. Under each frame are what the tracker's red box holds, the predicted "
            "appearance, and each pixel's similarity to that. True boxes are green. Figure 7 shows the same "
            "case, the median one for the paper's tracker.",
            [
                Claim.exceeds(
                    "With constant velocity the tracker fails to find the target again.",
                    *("Share of walkers lost", 1 - recovered[_VELOCITY], _USUALLY),
                )
            ],
            figures=[_replay(methods[_VELOCITY], shown[_VELOCITY])],
        ), Section(
            "Figure 7: occlusion by a background object",
            "The same with identified motion. As published, the model of figure 1 is learned from the first "
            "frames and then kept. The adaptive template learns whatever it is on. A walker is recovered if "
            "the last five frames' overlap is above 0.4.",
            [
                *(
                    Claim.exceeds(
                        f"The target is recovered ({m}).", "Share recovered", recovered[m], _USUALLY
                    )
                    for m in (PUBLISHED, _OURS)
                ),
                Claim.beats(
                    "Identified motion beats constant velocity.", results, PUBLISHED, _VELOCITY, score
                ),
                Claim.beats(
                    "A predicted template beats an adaptive one.", results, PUBLISHED, _ADAPTIVE, score
                ),
            ],
            comparison(results, score, "recovered"),
            [_replay(methods[PUBLISHED], shown[PUBLISHED])],
        )

    def _crossings(self) -> tuple[Section, Section]:
        unlayered = "without layers"
        methods = {
            PUBLISHED: _published(appearance=LayeredAppearance),
            unlayered: _published(),
            _OURS: ManifoldTracker(configuration="dam", appearance=LayeredAppearance()),
        }
        task = Crossings()
        results = self._evaluate(task, self._scenes("Occlusion by people", task), methods, sampled=True)
        run = _median_case(results, PUBLISHED)[PUBLISHED]
        truth = np.stack([person.boxes for person in run.case.people], axis=1)
        frames = _plots.key_frames(
            run.case.name, run.case.people[0].frames(), list(truth), {PUBLISHED: list(run.raw["boxes"])}
        )
        times, likelihoods = np.arange(run.case.size), run.raw["likelihoods"].T
        lines = {name: (times, each) for name, each in zip(("in front", "behind"), likelihoods, strict=True)}
        return Section(
            "Figure 8: occlusion by other people",
            "Two people cross, each with a tracker. While their templates overlap, the one less like the "
            "picture there is treated as occluded. The median case is shown.",
            [
                Claim.exceeds(
                    f"Each person is tracked through the occlusion ({method}).",
                    *("Share of crossings", scores_of(results, method, "both recovered"), _USUALLY),
                )
                for method in (PUBLISHED, _OURS)
            ],
            comparison(results, "final overlap", "both recovered"),
            [frames],
        ), Section(
            "Figure 9: layer selection",
            "Each template's likelihood in the overlap, for the same case. Truly in front is whoever stands "
            "lower in the picture.",
            [
                Claim.exceeds(
                    "The higher likelihood marks the front layer.",
                    *("Share of overlapping frames", scores_of(results, PUBLISHED, "right layer"), _USUALLY),
                ),
                Claim.beats("Layers help the trackers.", results, PUBLISHED, unlayered, "final overlap"),
            ],
            figures=[_plots.curves("Likelihood in the overlap", "frame", "mean colour similarity", lines)],
        )

    def _moving_camera(self) -> Section:
        methods = {PUBLISHED: _published(), _OURS: ManifoldTracker(configuration="dam")}
        data = self._scenes("Moving camera", Panning())
        moving, still = (
            self._evaluate(Panning(pan=pan), data, methods, sampled=True) for pan in (True, False)
        )
        table = [
            {"method": method}
            | {
                f"{score}, {camera}": float(scores_of(results, method, score).mean())
                for camera, results in (("panned", moving), ("as filmed", still))
                for score in ("followed", "final overlap")
            }
            for method in methods
        ]
        return Section(
            "Figure 10: a camera that moves after learning",
            f"After {N_LEARNED} frames the picture is slid sideways, by 15% of its width over 30 frames. The "
            "median case is shown.",
            [
                Claim.exceeds(
                    f"The target is tracked though the camera moves ({method}).",
                    *("Share followed", scores_of(moving, method, "followed"), _USUALLY),
                )
                for method in methods
            ],
            table,
            [_replay(methods[PUBLISHED], _median_case(moving, PUBLISHED)[PUBLISHED])],
        )


def _published(configuration: str = "dam", appearance: type = ForecastAppearance) -> ManifoldTracker:
    fixed = appearance(published_model(N_LEARNED), keep_learning=False)
    return ManifoldTracker(configuration=configuration, appearance=fixed)


def _median_case(results: Results, method: str) -> dict[str, Run]:
    """Return each method's first run on the case where `method` has its median score."""
    scores = results.headline_scores[method]
    name = sorted(scores, key=scores.__getitem__)[len(scores) // 2]
    return {run.method: run for run in reversed(results.runs) if run.case.name == name}


def _replay(tracker: ManifoldTracker, run: Run) -> Figure:
    """Repeat a run, and draw frames from its second half with what the tracker expected in them."""
    case, rate = run.case, run.case.footage.frame_rate
    tell(tracker, target=case.target, frame_rate=rate, random_state=run.seed)
    times, frames = np.linspace(0.45 * case.size, case.size - 1, _N_SHOWN).astype(int), case.frames()
    tracker.fit(next(frames), case.boxes[0])
    rows: dict[str, list[np.ndarray]] = {"frame": [], "seen,\npredicted,\nsimilarity": []}
    for index, frame in enumerate(frames, 1):
        track = tracker.update(frame)
        if index in times:
            colours, silhouette, similarity = template_likelihood(tracker, frame, index / rate)
            seen = to_bgr(crop(frame, box_to_window(track.box), silhouette.shape[::-1]))
            expected = [each * silhouette[..., None] for each in (colours, np.dstack([255 * similarity] * 3))]
            boxes = np.array([case.boxes[index], track.box])
            pictures = (
                _plots.boxes_on(frame, boxes[:1], boxes[1:], around=boxes),
                np.hstack([seen, *expected]).astype(np.uint8),
            )
            for row, picture in zip(rows.values(), pictures, strict=True):
                row.append(picture)
    return picture_rows(f"{case.name}: {run.method}", rows, at_times(times))
