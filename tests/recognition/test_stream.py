import pickle

import numpy as np
import pytest

from skappear import AppearanceFeatures, ManifoldRecognizer


def watch(model, rows, **timing):
    stream = model.stream()
    return [stream.update(row, **timing) for row in rows]


@pytest.fixture(scope="module")
def model(enrol):
    return enrol(ManifoldRecognizer(prior="face"), range(3))


@pytest.mark.parametrize("prior", [None, "face"])
@pytest.mark.parametrize("people", [[0], [0, 1, 2]])
def test_a_stranger_is_unknown(faces, enrol, prior, people):
    model = enrol(ManifoldRecognizer(prior=prior), people)
    answers = watch(model, faces.later[3])
    assert {identity.label for identity in answers} == {None}
    # Beside one person alone, texture can leave a look-alike undecided.
    assert len(people) == 1 or np.mean([identity.status == "unknown" for identity in answers]) > 0.5
    assert watch(model, faces.seen[0])[-1].label == 0


def test_predict_rejects_only_when_asked(faces, enrol, model):
    assert set(model.predict(faces.later[3])) <= {0, 1, 2}
    rejecting = enrol(ManifoldRecognizer(prior="face", unknown_label="?"), range(3))
    names = rejecting.predict(np.vstack(faces.later[[0, 3]]), sequence=np.repeat([0, 1], 60))
    assert names[[59, 119]].tolist() == [0, "?"]


@pytest.mark.parametrize(("second", "label"), [(1, 1), (4, None)])
def test_ruined_frames_do_not_stick_and_a_change_is_noticed(faces, model, second, label):
    rows = np.vstack(faces.later[[0, second]])
    noise = np.random.default_rng(0).integers(0, 256, (3, 64, 64), np.uint8)
    rows[[0, 20, 21]] = AppearanceFeatures().transform(noise)
    labels = [identity.label for identity in watch(model, rows)]
    assert set(labels[8:60]) == {0}
    assert set(labels[75:]) == {label}


def test_a_long_gap_clears_the_evidence(faces, model):
    stream = model.stream()
    for t, row in enumerate(faces.later[0]):
        stream.update(row, time=t / 25)
    assert stream.update(faces.seen[1, 30], time=60).label == 1
    with pytest.raises(ValueError, match="backwards"):
        stream.update(faces.seen[1, 31], time=59)


def test_a_stream_follows_enrolment_and_forgetting(faces, enrol):
    model = enrol(ManifoldRecognizer(prior="face"), [0, 2])
    stream = model.stream()

    def answer():
        return [stream.update(row) for row in faces.later[1, :15]][-1].label

    assert answer() is None
    enrol(model, [1])
    assert answer() == 1
    model.forget(1)
    assert answer() is None


def test_a_stream_pickles_half_way(faces, model):
    stream = model.stream()
    for row in faces.later[0, :10]:
        stream.update(row)
    copy = pickle.loads(pickle.dumps(stream))
    assert list(map(copy.update, faces.later[1])) == list(map(stream.update, faces.later[1]))


def test_bad_rows_are_refused_and_leave_the_stream_as_it_was(faces, model):
    stream = model.stream()
    for bad in faces.later[0, 0] * np.nan, faces.later[0, :2], np.zeros(7):
        with pytest.raises(ValueError, match=r"NaN|one frame|features"):
            stream.update(bad)
    assert stream.update(faces.later[0, 0]) == model.stream().update(faces.later[0, 0])
