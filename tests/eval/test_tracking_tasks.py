import warnings
from dataclasses import replace
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from skappear.eval import evaluate, write_report
from skappear.eval.methods import DetectionLinker, OpenCVTracker, ResultFiles
from skappear.eval.tasks import LongOcclusion, ManyPeople, Tracking

from skappear.datasets import Clip, Crowd, Footage, Pillar, load_mot, load_otb
from skappear.io import write_mot, write_otb
from skappear.networks import MissingWeightsError, MissingWeightsWarning

N_FRAMES = 120
BOXES = np.array([(2.0 * k, 10, 10, 20) for k in range(N_FRAMES)])


@pytest.fixture(scope="module")
def footage():
    """A white walker on black."""
    frames = np.zeros((N_FRAMES, 40, 260, 3), np.uint8)
    for k, frame in enumerate(frames):
        frame[10:30, 2 * k : 2 * k + 10] = 255
    return Footage.of_array(frames, 10)


class Still:
    def fit(self, frame, box):
        self.box = box

    def update(self, frame):
        return self.box


class SeesWhite(Still):
    def update(self, frame):
        box = cv2.boundingRect((frame[..., 0] == 255).astype(np.uint8))
        return box[2] > 0, box


def crowd_of(footage, *people, **fields):
    rows = [(k, person, *box, 1) for person, boxes in enumerate(people, 1) for k, box in enumerate(boxes)]
    return Crowd(footage, np.array(rows), **{"detections": None} | fields)


def test_auc_and_precision_have_their_known_values(footage):
    results = evaluate(
        Tracking(), {"a": Clip(footage, BOXES, "person")}, {"still": Still(), "sees": SeesWhite}
    )
    assert results.summary["sees"]["AUC"] == pytest.approx(20 / 21)
    # Overlaps of 1, 2/3, 3/7, 1/4 and 1/9 are above 20, 14, 9, 5 and 3 thresholds.
    assert results.summary["still"]["AUC"] == pytest.approx(51 / 21 / N_FRAMES)
    assert results.summary["still"]["precision"] == pytest.approx(11 / N_FRAMES)


def test_frames_with_no_true_box_are_skipped(footage):
    boxes = BOXES.copy()
    boxes[:3] = boxes[50:60] = np.nan
    results = evaluate(Tracking(), {"a": Clip(footage, boxes, "person")}, {"sees": SeesWhite})
    assert results.summary["sees"]["AUC"] == pytest.approx(20 / 21)


def test_reversal_and_later_starts_keep_frames_and_boxes_together(footage):
    task = Tracking(reverse=True, start=0.25)
    (run,) = evaluate(task, {"a": Clip(footage, BOXES, "person")}, {"sees": SeesWhite}).runs
    np.testing.assert_array_equal(run.raw["boxes"], BOXES[89::-1])


def test_a_tracker_is_told_its_target_and_frame_rate(footage):
    class Asks(Still):
        def __init__(self, target=None, frame_rate=None):
            self.target, self.frame_rate = target, frame_rate

        def update(self, frame):
            return (self.frame_rate, len(self.target), 1, 1)

    (run,) = evaluate(Tracking(), {"a": Clip(footage, BOXES, "face")}, {"asks": Asks()}).runs
    assert run.raw["boxes"][-1, :2].tolist() == [10, 4]


def test_a_person_from_a_crowd_starts_once_clear_of_others(footage):
    bystander = np.tile((0, 10, 20, 25), (N_FRAMES, 1))
    cases = list(Tracking().cases("park", crowd_of(footage, BOXES, bystander)))
    assert [(case.name, case.boxes[0, 0]) for case in cases] == [("park-1", 20), ("park-2", 0)]


def test_result_files_are_scored_and_never_trimmed(footage, tmp_path):
    write_otb(tmp_path / "whole.txt", BOXES)
    write_otb(tmp_path / "short.txt", BOXES[:-1])
    clips = dict.fromkeys(["whole", "short"], Clip(footage, BOXES, "person"))
    results = evaluate(Tracking(), clips, {"files": ResultFiles(tmp_path)})
    assert results.summary["files"]["AUC"] == pytest.approx(20 / 21)
    assert "119 boxes for 120 frames" in results.failures[0].message


def test_recovery_and_status_behind_a_listed_pillar(footage):
    crowd = crowd_of(footage, BOXES, pillars=[Pillar(1, 10, 80, 60, 120)])
    results = evaluate(LongOcclusion(), {"park": crowd}, {"still": Still, "sees": SeesWhite})
    columns = ["recovered", "right when hidden %", "right when clear %"]
    assert [[row[c] for c in columns] for row in results.summary.values()] == [[0, 0, 100], [1, 100, 100]]
    bark = cv2.resize(np.random.default_rng(0).uniform(0.5, 1.3, (3, 14)), (60, 40))[..., None] * (
        60,
        85,
        110,
    )
    np.testing.assert_array_equal(next(results.runs[0].case.frames())[:, 60:120], bark.astype(np.uint8))
    assert not footage.source[10, :, 60:120].any()


@pytest.mark.parametrize("reverse", [False, True])
def test_a_placed_pillar_hides_the_walker_after_37_clear_frames(footage, reverse):
    (case,) = LongOcclusion(reverse, texture=3).cases("a", Clip(footage, BOXES, "person"))
    white = np.array([(frame[20, :, 0] == 255).sum() for frame in case.frames()])
    assert set(white[:37]) == set(white[-12:]) == {10}
    assert (white == 0).sum() == 13


class Relabels:
    """Reports each detection, under a new id from frame 60 on, and a hidden track that must not count."""

    n_seen = 0

    def update(self, frame, detections):
        self.n_seen += 1
        hidden = SimpleNamespace(id=9, box=(0, 0, 5, 5), status="occluded")
        return [hidden, SimpleNamespace(id=-int(self.n_seen > 60), box=detections[0, :4], status="visible")]


def test_a_split_track_has_its_known_scores(footage):
    pytest.importorskip("trackeval")
    crowd = crowd_of(footage, BOXES, detections=[np.array([[*box, 1]]) for box in BOXES])
    row = evaluate(ManyPeople(), {"a": crowd}, {"split": Relabels}).summary["split"]
    assert [row[name] for name in ("HOTA", "IDF1", "MOTA", "switches")] == pytest.approx(
        [100 * 0.5**0.5, 50, 100 * 119 / 120, 1]
    )


@pytest.mark.parametrize(("eighth", "mota"), [((1, 8), 100), ((-4.2, 8), 0)])
def test_only_a_class_column_marks_distractors(footage, tmp_path, eighth, mota):
    pytest.importorskip("trackeval")
    crowd = crowd_of(footage, BOXES, BOXES[::-1] + 100)
    write_mot(tmp_path / "a.txt", crowd.truth)
    truth = np.column_stack([crowd.truth, np.repeat(eighth, N_FRAMES)])
    truth[N_FRAMES:, 6] = 0
    results = evaluate(ManyPeople(), {"a": replace(crowd, truth=truth)}, {"files": ResultFiles(tmp_path)})
    assert results.summary["files"]["MOTA"] == mota


def test_a_tracker_that_sees_nobody_scores_nothing(footage, tmp_path):
    pytest.importorskip("trackeval")
    (tmp_path / "a.txt").write_text("")
    results = evaluate(ManyPeople(), {"a": crowd_of(footage, BOXES)}, {"files": ResultFiles(tmp_path)})
    assert results.summary["files"]["HOTA"] == 0
    assert "1 missed or false boxes in frame 8" in write_report(results, tmp_path).read_text(encoding="utf-8")


def test_published_results_score_as_trackeval_scores_them(data_home):
    pytest.importorskip("trackeval")
    files = {"files": ResultFiles(data_home / "mot-scoring")}
    runs = evaluate(ManyPeople(), load_mot(), files, only=["TUD-Campus", "MOT17-09"]).runs
    scores = [[round(run.scores[name], 2) for name in ("HOTA", "IDF1", "MOTA", "switches")] for run in runs]
    assert scores == [[39.14, 55.77, 52.65, 7], [61.44, 72.70, 70.16, 9]]


def test_ocsort_reaches_its_reference_scores(data_home):
    pytest.importorskip("trackers")
    crowds, methods = load_mot(detections="det_frcnn.txt"), {"oc": lambda: DetectionLinker("OCSORTTracker")}
    row = evaluate(ManyPeople(), crowds, methods, only=["TUD-Campus"]).summary["oc"]
    assert [row["HOTA"], row["IDF1"], row["switches"]] == pytest.approx([48.8, 68.0, 3], abs=0.1)


def test_nanotrack_follows_a_real_face(data_home, model_home):
    files = {"backbone": "nanotrack_backbone_sim.onnx", "neckhead": "nanotrack_head_sim.onnx"}
    peer = OpenCVTracker("TrackerNano", {role: str(model_home / file) for role, file in files.items()})
    results = evaluate(Tracking(), load_otb(), {"nano": peer}, only=["Man"])
    assert results.summary["nano"]["AUC"] == pytest.approx(0.815, abs=0.02)


def test_a_missing_peer_says_how_to_get_it(monkeypatch):
    monkeypatch.delattr(cv2, "TrackerCSRT_create", raising=False)
    with pytest.raises(ImportError, match="opencv-contrib-python"):
        OpenCVTracker("TrackerCSRT")
    with pytest.raises(FileNotFoundError, match=r"net\.onnx, from the zoo.*SKAPPEAR_MODELS"):
        OpenCVTracker("TrackerVit", {"net": "nowhere/net.onnx"}, "the zoo")


class Fitted(Still):
    """Shows which weights it was given by the width of its box."""

    def __init__(self, association="default"):
        self.association = association

    def update(self, frame, detections=None):
        box = (0, 0, 1 + ["default", "fold-2", "mine.npz"].index(self.association), 1)
        return box if detections is None else [SimpleNamespace(id=1, box=box)]


@pytest.mark.parametrize("make_task", [Tracking, LongOcclusion, ManyPeople])
@pytest.mark.parametrize(
    ("association", "fold", "out_of_fold", "width", "said"),
    [
        ("default", 2, True, 2, "1 of 1"),
        ("default", 2, False, 1, "0 of 1"),
        ("default", None, True, 1, None),
        ("mine.npz", 2, True, 3, None),
    ],
)
def test_default_weights_give_way_to_the_folds(
    footage, tmp_path, make_task, association, fold, out_of_fold, width, said
):
    pytest.importorskip("trackeval")
    crowd = crowd_of(footage, BOXES, detections=[np.empty((0, 5))] * N_FRAMES, fold=fold)
    for _ in ("run", "resumed"):
        results = evaluate(
            make_task(out_of_fold=out_of_fold), {"a": crowd}, {"m": Fitted(association)}, raw=tmp_path
        )
        raw = results.runs[0].raw
        assert raw.get("boxes", raw.get("tracks"))[-1, -2] == width
        assert results.summary_rows()[0].get("out of fold") == said


def test_each_set_has_its_columns_and_hidden_counts_only_frames_with_a_box(footage):
    dark = Footage.of_array(
        footage.source * (np.arange(N_FRAMES) < 60).astype(np.uint8)[:, None, None, None], 10
    )
    boxes = np.where(np.arange(N_FRAMES)[:, None] < 80, BOXES, np.nan)
    clips = {
        "a": Clip(footage, BOXES, "person", set_name="near"),
        "b": Clip(dark, boxes, "person", set_name="far"),
    }
    row = evaluate(Tracking(), clips, {"sees": SeesWhite}).summary["sees"]
    assert [row[f"called hidden %{name}"] for name in (" near", " far", "")] == [0, 25, 12.5]
    assert row["AUC near"] == pytest.approx(20 / 21)
    assert row["AUC"] == pytest.approx((row["AUC near"] + row["AUC far"]) / 2)


def test_a_method_that_would_fall_back_stops_the_evaluation(footage):
    class FallsBack(Still):
        def fit(self, frame, box):
            warnings.warn("No weights.", MissingWeightsWarning, stacklevel=1)

    with pytest.raises(MissingWeightsError, match=r"skappear models.*SKAPPEAR_MODELS"):
        evaluate(Tracking(), {"a": Clip(footage, BOXES, "person")}, {"m": FallsBack})


def test_pooling_weighs_sequences_by_their_boxes(footage, tmp_path):
    pytest.importorskip("trackeval")
    crowds = {"found": crowd_of(footage, BOXES, BOXES + 100, BOXES + 200), "missed": crowd_of(footage, BOXES)}
    write_mot(tmp_path / "found.txt", crowds["found"].truth)
    (tmp_path / "missed.txt").write_text("")
    row = evaluate(ManyPeople(), crowds, {"files": ResultFiles(tmp_path)}).summary["files"]
    assert [row[name] for name in ("HOTA", "pooled HOTA", "pooled IDF1", "pooled MOTA")] == pytest.approx(
        [50, 100 * 0.75**0.5, 100 * 6 / 7, 75]
    )


@pytest.mark.parametrize("name", ["ByteTrackTracker", "BoTSORTTracker"])
def test_a_peer_detects_for_itself_and_remembers_for_a_second_of_the_true_frame_rate(footage, name):
    pytest.importorskip("trackers")

    def n_ids(frame_rate):
        seen = iter(~np.isin(np.arange(N_FRAMES), range(40, 60)))
        peer = DetectionLinker(
            name, detector=lambda frame: np.array([[5, 5, 20, 30, 0.9]])[: int(next(seen))]
        )
        crowd = crowd_of(replace(footage, frame_rate=frame_rate), BOXES)
        return len(set(ManyPeople().run(lambda: peer, *ManyPeople().cases("a", crowd))["tracks"][:, 1]))

    assert (n_ids(30), n_ids(10)) == (1, 2)


def test_refinement_places_what_a_peer_missed():
    pytest.importorskip("trackeval")

    class Blinker:
        """Knows the true boxes, but gives none for ten frames."""

        def fit(self, frame, box):
            self.number = 0

        def update(self, frame):
            self.number += 1
            return None if 20 <= self.number < 30 else clip.boxes[self.number]

    class Relay:
        """Gives each detection a new id after a pause."""

        number = -1

        def update(self, frame, detections):
            self.number += 1
            box = SimpleNamespace(id=self.number // 25, box=clip.boxes[self.number])
            return [] if 20 <= self.number < 30 else [box]

    clip = Tracking().generate()["square"]
    footage, boxes = clip.footage[:50], clip.boxes[:50]
    truth = np.column_stack([range(50), np.ones(50), boxes, np.ones(50)])
    for task, method, item, perfect in (
        (Tracking, Blinker, Clip(footage, boxes, "object"), 20 / 21),
        (ManyPeople, Relay, Crowd(footage, truth, None), 100),
    ):
        (case,) = task().cases("", item)
        causal, refined = (
            task().score(case, task(refine=refine).run(method, case))[task.headline]
            for refine in (False, True)
        )
        assert causal < 0.95 * perfect and refined == pytest.approx(perfect, rel=0.01)
