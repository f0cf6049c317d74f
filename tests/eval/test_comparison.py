import json
from dataclasses import dataclass
from types import SimpleNamespace

import numpy as np
import pytest
import scipy.stats
from skappear.eval import Task, evaluate, mean_interval, paired_difference, write_report
from sklearn.dummy import DummyClassifier
from sklearn.pipeline import make_pipeline


@dataclass(frozen=True)
class Ask(Task):
    """A method's score is what it answers, given the case's number."""

    headline = "score"

    def generate(self):
        return {f"case{number}": number for number in range(6)}

    def cases(self, name, item):
        return [SimpleNamespace(name=name, size=item)]

    def run(self, make, case):
        method = make()
        return {
            "score": np.array(
                method[-1].random_state if hasattr(method, "steps") else method.answer(case.size)
            )
        }

    def score(self, case, raw):
        return {"score": float(raw["score"])}


class Adds:
    def __init__(self, extra=0, fails_at=None, random_state=0):
        self.extra, self.fails_at, self.random_state = extra, fails_at, random_state

    def answer(self, number):
        if number == self.fails_at:
            raise ValueError("No answer.")
        return 100 * number + self.extra + self.random_state


def test_the_interval_of_many_normal_cases_is_students():
    values = np.random.default_rng(0).normal(3, 2, 200)
    expected = scipy.stats.ttest_1samp(values, 0).confidence_interval()
    assert mean_interval(values) == pytest.approx((values.mean(), *expected), abs=0.02)


def test_cases_with_no_finite_score_are_left_out_and_one_case_has_no_interval():
    np.testing.assert_array_equal(paired_difference([5, np.inf, np.nan], [3, np.inf, 1]), [2, np.nan, np.nan])


def test_a_difference_is_paired_on_the_cases_that_both_methods_finished():
    methods = {"first": Adds(fails_at=5), "better": Adds(1, fails_at=0), "worse": Adds(-2)}
    comparison = evaluate(Ask(), Ask().generate(), methods).comparison
    columns = ["difference", "difference low", "difference high", "cases better", "cases worse"]
    assert [comparison["better"][column] for column in columns] == [1, 1, 1, 4, 0]
    assert [comparison["worse"][column] for column in columns] == [-2, -2, -2, 0, 5]
    assert comparison["first"]["low"] < 150 < 250 < comparison["first"]["high"]


def test_seeds_reach_the_method_and_its_parts_and_give_mean_and_spread(tmp_path):
    methods = {"plain": Adds(random_state=9), "nested": make_pipeline(DummyClassifier(random_state=9))}
    assert evaluate(Ask(), Ask().generate(), methods, raw=tmp_path).summary["plain"] == {"score": 259}
    results = evaluate(Ask(), Ask().generate(), methods, seeds=3, raw=tmp_path)
    assert results.summary == {"plain": {"score": 251, "score sd": 1}, "nested": {"score": 1, "score sd": 1}}
    assert results.summary_rows()[0]["cases"] == "6 of 6"
    assert {row["seed"] for row in results.case_rows()} == {0, 1, 2}
    with pytest.raises(ValueError, match="seeds is a count"):
        evaluate(Ask(), Ask().generate(), methods, seeds=0)


def test_results_record_versions_and_parameters(tmp_path):
    write_report(
        evaluate(Ask(), Ask().generate(), {"m": make_pipeline(DummyClassifier(random_state=9))}), tmp_path
    )
    record = json.loads((tmp_path / "results.json").read_bytes())
    assert record["versions"]["numpy"] == np.__version__
    assert (record["task"], record["methods"]["m"]["dummyclassifier__random_state"]) == ("Ask()", 9)
    assert record["comparison"][0]["mean"] == 9
