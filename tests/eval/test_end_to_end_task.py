import numpy as np
import pytest
from skappear.eval import evaluate
from skappear.eval.tasks import EndToEnd

from skappear import FaceIdentifier


def test_scores_count_clips_by_majority_and_frames_one_by_one():
    task = EndToEnd()
    first, second, stranger = (
        ["person0"] * 30 + ["untracked"] * 10,
        ["person0"] * 30 + ["person1"] * 10,
        ["unknown"] * 36 + ["person1"] * 4,
    )
    scores = task.score(task.generate()["cartoons"], {"answer": np.array(first + second + stranger)})
    assert list(scores.values()) == pytest.approx([1, 2, 1, 1, 50, 37.5, 10, 100 / 12])


def test_generated_people_are_named_and_the_stranger_is_not(model_home):
    scores = evaluate(EndToEnd(), EndToEnd().generate(), {"ours": FaceIdentifier()}).summary["ours"]
    assert (scores["clips named rightly"], scores["clips left unknown"]) == (2, 1)
