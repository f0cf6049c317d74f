"""What a control engineer asks of the identifier."""

import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.signal import lfilter
from sklearn.model_selection import GridSearchCV

from skappear import CFDynamicsIdentifier, load, save

T = np.arange(120)
SIGNALS = {
    "step": 1 - 0.96**T,
    "overshoot": 1 - 0.96**T * np.cos(0.25 * T),
    "ring-down": 0.97**T * np.sin(0.4 * T + 1),
    "two tones": np.sin(0.3 * T) + 0.7 * np.sin(0.83 * T + 2),
    "three tones": np.sin(0.2 * T) + np.sin(0.53 * T + 1) + np.sin(1.3 * T + 4),
}
PLANT = [0, 0.1, 0.08], [1, -1.5, 0.7]


def noisy(values, noise=0.02, seed=0):
    return values + noise * np.random.default_rng(seed).normal(size=np.shape(values))


def rms(values):
    return np.sqrt(np.mean(np.square(values)))


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("name", SIGNALS)
def test_the_forecast_is_within_four_times_the_noise_and_within_its_bounds(name, seed):
    truth = SIGNALS[name]
    model = CFDynamicsIdentifier().fit(noisy(truth[:60], seed=seed))
    lower, upper = model.forecast_bounds(60)
    assert rms(model.forecast(60) - truth[60:]) < 4 * 0.02
    assert ((lower < truth[60:]) & (truth[60:] < upper)).all()
    assert model.is_consistent(noisy(truth[60:], seed=9))
    assert not model.is_consistent(truth[60:] + (T[60:] > 70))
    assert_allclose(model.state_space_.impulse_response(120)[:, 0], model.predict(T), atol=1e-9)


@given(
    seed=st.integers(0, 999),
    frequency=st.floats(0.25, 0.7),
    length=st.sampled_from([100, 600]),
    extreme=st.booleans(),
)
def test_error_in_the_estimated_frequency_refutes_nothing(seed, frequency, length, extreme):
    truth = np.sin(frequency * np.arange(37 + length) + seed)
    noise = np.random.default_rng(seed).uniform(-1, 1, len(truth))
    samples = truth + 0.05 * (np.sign(noise) if extreme else noise)
    model = CFDynamicsIdentifier(noise_bound=0.05, rho=1.05, gain_bound=0.1).fit(samples[:37])
    lower, upper = model.forecast_bounds(length)
    assert model.is_consistent(samples[37:])
    assert ((lower < truth[37:]) & (truth[37:] < upper)).all()
    assert not model.is_consistent(np.sin(frequency * (37 + 1.1 * np.arange(100)) + seed))


@pytest.mark.parametrize("seed", range(8))
def test_error_in_the_estimated_frequency_does_not_refute_a_given_gain(seed):
    truth = 3 * np.sin(0.45 * T[:80] + seed) + 0.1 * 0.5 ** T[:80]
    samples = truth + np.random.default_rng(seed).choice([-0.05, 0.05], 80)
    model = CFDynamicsIdentifier(noise_bound=0.05, rho=1.1, gain_bound=0.23, harmonics=(1,)).fit(samples[:45])
    assert rms(model.forecast(35) - truth[45:]) < 0.15


def test_coordinates_share_poles_across_gaps():
    truth = np.column_stack([SIGNALS["ring-down"], 100 * SIGNALS["step"]])
    samples = truth[:60] + noisy(np.zeros((60, 2))) * [1, 100]
    samples[20:26], samples[::7, 1] = np.nan, np.nan
    model = CFDynamicsIdentifier().fit(samples)
    assert rms((model.forecast(60) - truth[60:]) / [1, 100]) < 0.04
    assert model.frequency_ == pytest.approx(0.4, rel=0.02)


@pytest.mark.parametrize("setting", [{"order": 2}, {"reduction_tolerance": 0.05}])
@pytest.mark.parametrize("inputs", [noisy(0 * T, 1, seed=1), 1.0 + 0 * T, 1.0 * (T > 9)])
def test_a_second_order_plant_has_two_states(inputs, setting):
    truth = lfilter(*PLANT, inputs)
    model = CFDynamicsIdentifier(**setting).fit(noisy(truth[:60], 0.01), inputs=inputs[:60])
    assert_allclose(np.sort(model.state_space_.poles), np.sort(np.roots(PLANT[1])), atol=0.03)
    assert_allclose(model.state_space_.impulse_response(60)[:, 0], lfilter(*PLANT, T[:60] == 0), atol=0.02)
    assert rms(model.forecast(60, inputs[60:]) - truth[60:]) < 0.02


def test_a_dead_time_takes_states():
    inputs = noisy(0 * T, 1, seed=1)
    truth = lfilter([0, 0, 0, 0.3], [1, -0.7], inputs)
    model = CFDynamicsIdentifier(order=3).fit(noisy(truth[:60], 0.01), inputs=inputs[:60])
    assert model.state_space_.order == 3
    assert model.score(truth[60:], inputs=inputs[60:]) > 0.999


def test_the_residual_is_damped_before_it_is_truncated():
    response = lfilter(*PLANT, T[:60] == 0)
    model = CFDynamicsIdentifier(
        degree=None, harmonics=(), rho=1.1, noise_bound=1e-3, reduction_tolerance=0.05
    )
    assert model.fit(noisy(response, 1e-3)).state_space_.order == 2


@pytest.mark.parametrize(
    ("name", "order"), [("step", 2), ("ring-down", 2), ("overshoot", 3), ("two tones", 4)]
)
def test_order_is_the_number_of_states(name, order):
    model = CFDynamicsIdentifier(order=order).fit(noisy(SIGNALS[name][:60]))
    assert model.state_space_.order == order
    assert rms(model.forecast(60) - SIGNALS[name][60:]) < 0.05


@pytest.mark.parametrize(
    ("truth", "modes"),
    [
        (SIGNALS["step"], [1, 0.96]),
        (SIGNALS["ring-down"], [0.97 * np.exp(0.4j)]),
        (SIGNALS["ring-down"], np.roots([1, -2 * 0.97 * np.cos(0.4), 0.97**2])),
        (T * 0.95**T, [0.95, 0.95]),
        (1.02**T, [1.02]),
        (lfilter(*PLANT, T == 0), [([0.2, 0.16], [2, -3, 1.4])]),
    ],
)
@pytest.mark.parametrize("method", ["two-stage", "joint"])
def test_known_modes_are_continued_from_a_few_samples(truth, modes, method):
    model = CFDynamicsIdentifier(modes=modes, degree=None, harmonics=(), method=method).fit(truth[:6])
    assert_allclose(model.predict(T), truth, atol=1e-8)
    assert_allclose(model.state_space_.impulse_response(120)[:, 0], truth, atol=1e-8)
    assert len(model.poles_) <= 2


def test_modes_poles_and_one_dimension_survive_a_model_file(tmp_path):
    model = CFDynamicsIdentifier(modes=[0.96, 0.5j]).fit(noisy(SIGNALS["step"] + SIGNALS["ring-down"]))
    save(model, tmp_path / "model.npz")
    assert_allclose(load(tmp_path / "model.npz").forecast_bounds(9), model.forecast_bounds(9))


def test_a_series_is_a_column_without_its_axis():
    samples = noisy(SIGNALS["ring-down"])
    flat, column = (
        CFDynamicsIdentifier().fit(x[:50]).partial_fit(x[50:60]) for x in (samples, samples[:, None])
    )
    assert flat.forecast(5).shape == (5,)
    assert_allclose(flat.forecast(5), column.forecast(5)[:, 0])
    assert flat.validity_horizon(0.5) == column.validity_horizon(0.5)


def test_a_grid_search_scores_forecasts():
    search = GridSearchCV(CFDynamicsIdentifier(), {"order": [2, 4]}, cv=[(T[:60], T[60:])], refit=False)
    assert search.fit(noisy(SIGNALS["two tones"])).best_params_ == {"order": 4}
    assert search.best_score_ > 0.99


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: CFDynamicsIdentifier().fit(T, T), "inputs=u"),
        (lambda: CFDynamicsIdentifier().fit(T).partial_fit(T, T), "inputs=u"),
        (lambda: CFDynamicsIdentifier().fit(T).score(T, T), "inputs=u"),
        (lambda: CFDynamicsIdentifier().fit(T[:9], inputs=T[:9]).is_consistent(T), "inputs too"),
        (lambda: CFDynamicsIdentifier(harmonics=(1, 3)).fit(T, inputs=T), "need a frequency"),
        (lambda: CFDynamicsIdentifier(harmonics=(), frequency=0.3).fit(T), "without harmonics"),
        (lambda: CFDynamicsIdentifier(order=1, modes=[0.5j]).fit(T), "take 2 states"),
        (lambda: CFDynamicsIdentifier(modes=[([1, 0, 0], [1, 0.5])]).fit(T), "causal"),
        (lambda: CFDynamicsIdentifier(modes=[np.nan]).fit(T), "finite pole"),
        (lambda: CFDynamicsIdentifier(modes=[-30]).fit(T), "not s"),
        (lambda: CFDynamicsIdentifier(modes=0.9).fit(T), "list of poles"),
        (lambda: CFDynamicsIdentifier(window=4000).fit(T), "at most 1000"),
    ],
)
def test_what_cannot_be_used_is_refused(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_a_long_window_takes_little_memory():
    samples = noisy(np.sin(0.1 * np.arange(1500)))
    model = CFDynamicsIdentifier(method="parametric", window=1500, harmonics=(1,))
    model.fit(samples[:50])
    tracemalloc.start()
    model.fit(samples)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20e6
    with pytest.raises(ValueError, match="at most 1000"):
        model.forecast_bounds(1)
