import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.signal import dlsim, lfilter

from skappear import CFDynamicsIdentifier, load, save
from skappear.datasets import load_series
from skappear.dynamics import central_interpolant, fit_ramp


def gait(times, frequency=0.35):
    phase = frequency * np.asarray(times)
    return np.column_stack([2 + np.sin(phase), np.cos(phase) + 0.3 * np.sin(2 * phase + 1)])


def noisy(values, noise=0.05, seed=0):
    return values + noise * np.random.default_rng(seed).normal(size=np.shape(values))


def rms(values):
    return np.sqrt(np.mean(np.square(values)))


def driven_record(length, pole=0.7):
    inputs = np.random.default_rng(1).normal(size=length)
    return inputs, lfilter([0, 1, 0.5], [1, -pole], inputs)[:, None]


@pytest.mark.parametrize("norm", ["linf", "l2"])
@pytest.mark.parametrize("method", ["two-stage", "joint", "parametric"])
def test_forecasts_a_gait_within_its_bounds(method, norm):
    truth = gait(range(75))
    model = CFDynamicsIdentifier(method=method, noise_norm=norm).fit(noisy(truth[:37]))
    lower, upper = model.forecast_bounds(38)
    assert model.frequency_ == pytest.approx(0.35, rel=0.005)
    assert rms(model.forecast(38) - truth[37:]) < 0.08
    assert (lower < truth[37:]).all()
    assert (truth[37:] < upper).all()


@given(frequency=st.floats(0.25, 1.4), scale=st.sampled_from([1e-9, 1, 1e9]))
def test_exact_data_are_continued_exactly_at_any_scale(frequency, scale):
    truth = scale * gait(range(80), frequency)
    model = CFDynamicsIdentifier().fit(truth[:40])
    assert_allclose(model.forecast(40), truth[40:], atol=1e-5 * scale)
    assert model.is_consistent(truth[40:60])


def test_the_papers_frequency_is_a_bin_of_the_fft():
    model = CFDynamicsIdentifier(frequency="fft").fit(noisy(gait(range(40))))
    assert model.frequency_ == pytest.approx(2 * np.pi * 2 / 40)
    assert model.is_consistent(noisy(gait(range(40, 70)), seed=1))


def test_a_ramp_is_used_only_where_the_data_drift():
    times = np.arange(75)
    walking = np.column_stack([100 + 2.0 * times, 50 + np.sin(0.5 * times)])
    assert rms(CFDynamicsIdentifier().fit(noisy(walking[:37], 0.2)).forecast(38) - walking[37:]) < 0.5
    assert CFDynamicsIdentifier().fit(noisy(gait(range(37)))).model_.fit.basis.degree == 0


@pytest.mark.parametrize("noise", [0, 0.01])
@pytest.mark.parametrize("level", [0, 7])
def test_a_constant_has_no_frequency(level, noise):
    model = CFDynamicsIdentifier().fit(noisy(np.full((37, 2), level), noise))
    assert model.frequency_ == 0
    assert_allclose(model.predict([37, 1e9]), level, atol=0.01)


def test_missing_samples_are_skipped_and_filled():
    truth = gait(range(75))
    samples = noisy(truth[:45])
    samples[10:17] = samples[-3:] = samples[::5, 0] = np.nan
    assert rms(CFDynamicsIdentifier().fit(samples).predict(range(75)) - truth) < 0.07


def test_the_state_space_gives_the_predictions_with_every_kind_of_mode():
    times = np.arange(70)
    truth = gait(times) + (0.002 * times**2 + 0.3 * (-1) ** times)[:, None]
    model = CFDynamicsIdentifier(degree=2, alternating=True, harmonics=(1, 2)).fit(noisy(truth[:50], 0.01))
    simulated = dlsim((*model.state_space_, 1), np.eye(70, 1))[1]
    assert_allclose(simulated, model.predict(times), atol=1e-9)
    assert rms(simulated - truth) < 0.05
    assert np.abs(model.state_space_.poles - np.exp(1j * model.frequency_)).min() < 1e-9


def test_without_a_basis_a_decaying_response_is_interpolated_and_can_be_reduced():
    response = (0.7 ** np.arange(30))[:, None]
    full = CFDynamicsIdentifier(degree=None, harmonics=(), noise_bound=1e-4).fit(response)
    reduced = pickle.loads(pickle.dumps(full)).set_params(reduction_tolerance=0.05).fit(response)
    assert_allclose(full.predict(range(30)), response, atol=1e-4)
    assert (full.state_space_.order, reduced.state_space_.order) == (29, 1)
    assert_allclose(reduced.predict(range(60)), full.predict(range(60)), atol=0.05)


def test_worked_bound():
    model = CFDynamicsIdentifier(degree=0, method="joint", rho=1, gain_bound=2, noise_bound=0.5).fit(
        [[3], [1]]
    )
    assert model.minimal_gain_ == pytest.approx(0.8, rel=1e-3)
    assert_allclose(np.ravel(model.model_.intervals(1, None)), [2, 0.5 + 6**0.5])
    assert model.is_consistent([[2]])
    assert not model.is_consistent([[2 + 1.01 + 6**0.5]])


@given(seed=st.integers(0, 999), driven=st.booleans())
def test_bounds_hold_for_any_system_within_the_prior(seed, driven):
    rng = np.random.default_rng(seed)
    terms = rng.normal(size=40) * rng.uniform(0.5, 1) ** np.arange(40)
    gain = 1.05 * np.abs(np.fft.rfft(terms, 4096)).max()
    response = central_interpolant(terms, gain).damped(1.1).impulse_response(40)[:, 0]
    inputs = np.append(2, 0.3 * rng.normal(size=39)) if driven else np.eye(1, 40)[0]
    truth = 5 + np.convolve(inputs, response)[:40, None]
    measured = truth + rng.choice([-0.049, 0.049], truth.shape)
    past, future = np.split(inputs, [25]) if driven else (None, None)
    model = CFDynamicsIdentifier(harmonics=(), rho=1.1, gain_bound=gain, noise_bound=0.05)
    lower, upper = model.fit(measured[:25], inputs=past).forecast_bounds(15, future)
    assert ((lower <= truth[25:]) & (truth[25:] <= upper)).all()
    assert model.is_consistent(measured[25:], future)


def test_validity_horizon_is_where_the_bounds_first_pass_the_tolerance():
    model = CFDynamicsIdentifier().fit(noisy(gait(range(37))))
    lower, upper = model.forecast_bounds(300)
    errors, horizon = (upper - lower).max(axis=1) / 2, model.validity_horizon(3)
    assert errors[:horizon].max() <= 3 < errors[horizon]
    assert (model.validity_horizon(0.01), model.validity_horizon(np.inf, max_steps=50)) == (0, 50)


@pytest.mark.parametrize("norm", ["linf", "l2"])
def test_a_change_of_cadence_is_inconsistent(norm):
    model = CFDynamicsIdentifier(noise_norm=norm).fit(noisy(gait(range(37))))
    assert model.is_consistent(noisy(gait(range(37, 57)), seed=1))
    assert not model.is_consistent(noisy(gait(37 + 1.5 * np.arange(12)), seed=1))


def test_a_gain_too_small_for_the_data_is_an_error():
    with pytest.raises(ValueError, match="inconsistent with the prior"):
        CFDynamicsIdentifier(harmonics=(), gain_bound=0.1, noise_bound=0.01).fit(gait(range(20)))


def test_partial_fit_slides_its_window_and_keeps_the_clock():
    samples = noisy(gait(range(100)))
    model = CFDynamicsIdentifier(window=40, method="parametric")
    for row in samples:
        model.partial_fit(row[None])
    latest = CFDynamicsIdentifier(method="parametric").fit(samples[60:])
    assert_allclose(model.predict([100, 110.5]), latest.predict([40, 50.5]))
    assert len(pickle.dumps(model)) < 1.1 * len(pickle.dumps(latest))


@pytest.mark.parametrize("bad", [np.full((1, 2), np.inf), np.ones((1, 3)), np.full((50, 2), np.nan)])
def test_a_failed_partial_fit_changes_nothing(bad):
    model = CFDynamicsIdentifier(window=40).fit(noisy(gait(range(37))))
    before = model.forecast(5)
    with pytest.raises(ValueError, match=r"infinity|features|missing"):
        model.partial_fit(bad)
    assert_array_equal(model.forecast(5), before)


@pytest.mark.parametrize(("method", "error"), [("two-stage", 0.03), ("joint", 0.08)])
def test_a_driven_system_is_identified(method, error):
    inputs, truth = driven_record(130)
    model = CFDynamicsIdentifier(method=method).fit(noisy(truth[:100], 0.02), inputs=inputs[:100])
    assert rms(model.forecast(30, inputs[100:]) - truth[100:]) < error
    assert rms(dlsim((*model.state_space_, 1), inputs)[1] - truth) < error
    assert model.is_consistent(truth[100:], inputs[100:])
    assert not model.is_consistent(driven_record(130, pole=0.2)[1][100:], inputs[100:])


def test_a_driven_window_may_start_in_motion_and_off_zero():
    inputs, truth = driven_record(300)
    samples = 50 + noisy(truth, 0.02)
    model = CFDynamicsIdentifier(window=100).fit(samples[:200], inputs=inputs[:200])
    model.partial_fit(samples[200:270], inputs=inputs[200:270])
    assert rms(model.forecast(30, inputs[270:]) - 50 - truth[270:]) < 0.03
    with pytest.raises(ValueError, match="inputs too"):
        model.partial_fit(samples[270:])
    with pytest.raises(ValueError, match="earlier times"):
        model.predict([0])


@pytest.mark.parametrize(
    "setting",
    [{"rho": 0}, {"method": "fast"}, {"harmonics": 2}, {"frequency": 4}, {"window": 1}, {"degree": 5}],
)
def test_a_bad_parameter_is_named(setting):
    with pytest.raises(ValueError, match=next(iter(setting))):
        CFDynamicsIdentifier(**setting).fit(gait(range(20)))


@pytest.mark.parametrize("method", ["two-stage", "parametric"])
def test_survives_a_model_file(method, tmp_path):
    model = CFDynamicsIdentifier(method=method).fit(noisy(gait(range(37))))
    save(model, tmp_path / "model.npz")
    assert_allclose(load(tmp_path / "model.npz").forecast_bounds(9), model.forecast_bounds(9))


def test_ramp_forecasts_past_gaps_and_refuses_a_jump():
    line = np.arange(45)[:, None] * [2.0, -1.0] + 100
    positions = noisy(line[:30], 0.5)
    positions[8:14] = np.nan
    ramp = fit_ramp(positions)
    assert_allclose(ramp.predict(range(30, 45)), line[30:], atol=1)
    assert ramp.admits(35, line[35])
    assert not ramp.admits(35, line[35] + [0, 30])
    assert_allclose(fit_ramp([[np.nan], [3.0], [np.nan]]).predict([9]), [[3]])


@pytest.mark.parametrize(("name", "length", "error"), [("dryer", 300, 0.12), ("gas_furnace", 100, 0.35)])
def test_real_input_output_records(data_home, name, length, error):
    inputs, outputs = np.hsplit(load_series()[name][: length + 50], 2)
    model = CFDynamicsIdentifier().fit(outputs[:length], inputs=inputs[:length])
    assert rms(model.forecast(50, inputs[length:]) - outputs[length:]) < error
    assert model.is_consistent(outputs[length:], inputs[length:])
    assert not model.is_consistent(outputs[length:][::-1], inputs[length:])
