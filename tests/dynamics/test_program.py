import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.linalg import toeplitz
from scipy.signal import lfilter

from skappear.dynamics import (
    Basis,
    SolverError,
    _interior_point,
    _program,
    balanced_truncation,
    central_interpolant,
    minimal_gain,
    schur_parameters,
)

GOLDEN = (1 + 5**0.5) / 2


def convolution(column):
    return np.tril(toeplitz(column))


def peak_gain(system):
    return np.abs(np.fft.rfft(system.impulse_response(4000)[:, 0])).max()


def random_problem(seed, length, driven):
    rng = np.random.default_rng(seed)
    inputs = np.append(2, 0.5 * rng.normal(size=length - 1)) if driven else None
    outputs = rng.normal(size=length)
    outputs[rng.integers(length)] = np.nan
    return outputs, Basis(length, 0, 0.7, (1,)).responses(range(length)), inputs


@pytest.mark.parametrize("solver", ["structured", "clarabel"])
@pytest.mark.parametrize(
    ("outputs", "settings", "gain", "response"),
    [
        ([1, 1], {"rho": 1, "noise_bound": 1e-4}, GOLDEN, [1, 1]),
        ([1, 1, 1], {"rho": 1, "noise_bound": 1e-4}, 2.2469796, [1, 1, 1]),
        ([1.5, 1], {"rho": 2, "noise_bound": 0.5}, GOLDEN, [1, 1]),
        ([1, 2], {"rho": 1, "noise_bound": 1e-4, "inputs": [1, 1]}, GOLDEN, [1, 1]),
        ([2, 0], {"rho": 1, "noise_bound": 0.5, "norm": 2}, 1.5, [1.5, 0]),
    ],
)
def test_worked_minimal_gains(outputs, settings, gain, response, solver):
    solution = minimal_gain(outputs, solver=solver, tolerance=1e-5, **settings)
    assert solution.gain == pytest.approx(gain, rel=5e-4)
    assert_allclose(solution.scaled_response, response, atol=2e-3)


def test_scs_can_be_chosen():
    assert minimal_gain([1.5, 1], rho=2, noise_bound=0.5, solver="scs").gain == pytest.approx(
        GOLDEN, rel=0.01
    )


@pytest.mark.parametrize("seed", [1, 3])
def test_scs_solves_data_far_above_the_noise_bound(seed):
    outputs, design = (
        np.random.default_rng(seed).normal(size=25),
        Basis(25, 0, 0.7, (1,)).responses(range(25)),
    )
    settings = {"rho": 10 ** (1 / 25), "noise_bound": 1e-3}
    found = minimal_gain(outputs, design, solver="scs", **settings)
    assert (
        found.lower_bound <= minimal_gain(outputs, design, **settings).gain == pytest.approx(found.gain, 0.01)
    )
    fitted = design @ found.coefficients + found.scaled_response * settings["rho"] ** -np.arange(25)
    assert_allclose(fitted, outputs, rtol=0, atol=1.0001e-3)


def test_worked_joint_fit():
    solution = minimal_gain([3, 1], np.ones((2, 1)), rho=1, noise_bound=0.5, tolerance=1e-6)
    assert solution.gain == pytest.approx(0.8, rel=1e-5)
    assert_allclose([*solution.coefficients, *solution.scaled_response], [2.1, 0.4, -0.6], atol=0.01)
    assert minimal_gain([3, 1], np.ones((2, 1)), rho=1, noise_bound=1.001).gain == 0


def test_worked_realisation():
    assert_allclose(schur_parameters(np.ones(2), 2), [1 / 2, 2 / 3])
    system = central_interpolant(np.ones(2), 2)
    assert_allclose(np.ravel(system), [-1 / 3, 3**0.5 / 2, 2 / 3**0.5, 1])
    assert_allclose(system.impulse_response(4)[:, 0], [1, 1, -1 / 3, 1 / 9])
    assert_allclose(system.damped(2).impulse_response(4)[:, 0], [1, 1 / 2, -1 / 12, 1 / 72])
    assert peak_gain(system) == pytest.approx(7 / 4)
    static, error = balanced_truncation(system, 3)
    assert (static.order, error) == (0, pytest.approx(9 / 4))


@pytest.mark.parametrize(("third", "fits"), [(-1.18, False), (-1.15, True), (0.49, True), (0.51, False)])
def test_worked_range_of_the_next_term(third, fits):
    assert (minimal_gain([1, 1, third], rho=1, noise_bound=1e-6, tolerance=1e-5).gain <= 2) == fits


@given(
    seed=st.integers(0, 999),
    length=st.integers(5, 12),
    driven=st.booleans(),
    norm=st.sampled_from([2, np.inf]),
)
def test_structured_solver_is_feasible_and_agrees_with_clarabel(seed, length, driven, norm):
    outputs, design, inputs = random_problem(seed, length, driven)
    settings = {"rho": 1.1, "noise_bound": 0.1, "norm": norm, "inputs": inputs}
    with pytest.MonkeyPatch.context() as patch:
        patch.delattr(_program, "_solve_with_cvxpy")
        ours = minimal_gain(outputs, design, **settings)
    exact = minimal_gain(outputs, design, solver="clarabel", **settings).gain
    assert ours.lower_bound - 1e-6 <= exact <= ours.gain + 1e-6
    assert ours.gain == pytest.approx(exact, rel=1e-3, abs=1e-6)
    response = ours.scaled_response * 1.1 ** -np.arange(length)
    misfit = outputs - design @ ours.coefficients - (convolution(inputs) @ response if driven else response)
    assert np.linalg.norm(np.nan_to_num(misfit), norm) <= 0.1 + 1e-9
    assert np.linalg.norm(convolution(ours.scaled_response), 2) <= ours.gain + 1e-9


@given(seed=st.integers(0, 999), ratio=st.sampled_from([0.1, 0.9, 1.1, 10]), driven=st.booleans())
def test_stopping_at_a_threshold_gives_the_same_verdict(seed, ratio, driven):
    outputs, design, inputs = random_problem(seed, 15, driven)
    settings = {"rho": 1.1, "noise_bound": 0.1, "inputs": inputs}
    threshold = ratio * minimal_gain(outputs, design, **settings).gain
    early = minimal_gain(outputs, design, threshold=threshold, **settings)
    assert early.gain < threshold if ratio > 1 else early.lower_bound > threshold


def test_cvxpy_takes_over_when_the_structured_solver_gives_up(monkeypatch):
    monkeypatch.setattr(_interior_point, "_MAX_ITERATIONS", 1)
    assert minimal_gain([1.5, 1], rho=2, noise_bound=0.5).gain == pytest.approx(GOLDEN, rel=1e-4)


def test_an_impossible_program_is_an_error():
    with pytest.raises(SolverError, match="infeasible"):
        minimal_gain([5, 1, 1], inputs=[0, 1, 1], rho=1, noise_bound=0.1)


@given(seed=st.integers(0, 999), length=st.integers(1, 30), margin=st.floats(1.2, 4))
def test_central_interpolant_matches_its_closed_form_and_keeps_its_gain(seed, length, margin):
    response = np.random.default_rng(seed).normal(size=length)
    matrix = convolution(response)
    gain = margin * np.linalg.norm(matrix, 2)
    system = central_interpolant(response, gain)
    denominator = np.linalg.inv(gain**2 * np.eye(length) - matrix.T @ matrix)[:, 0]
    expected = lfilter(matrix @ denominator, denominator, np.eye(1, 90)[0])
    assert_allclose(system.impulse_response(90)[:, 0], expected, atol=1e-9)
    assert_allclose(expected[:length], response, atol=1e-9)
    assert peak_gain(system) < gain


def test_realising_below_the_least_gain_is_an_error():
    with pytest.raises(ValueError, match="raise the gain"):
        central_interpolant(np.ones(2), 1.6)


def test_truncation_finds_a_low_order_within_its_bound():
    system = central_interpolant(0.6 ** np.arange(40), 10)
    reduced, error = balanced_truncation(system, 1e-3)
    assert reduced.order == 1
    assert np.abs(reduced.impulse_response(80) - system.impulse_response(80)).max() <= error <= 1e-3
