import copy
import pickle
from dataclasses import replace

import cv2
import numpy as np
import pytest
import sklearn
from sklearn.exceptions import NotFittedError
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.validation import check_is_fitted

from skappear import AppearanceFeatures, FaceIdentifier, load, save
from skappear.datasets import make_faces
from skappear.geometry import iou
from skappear.identify import EnrolmentRefusedError, find_cast
from skappear.io import TimedFrame
from skappear.networks import WEIGHTS
from skappear.networks.sface import SFace
from skappear.recognition import fit_face_prior
from skappear.viz import draw_gallery

ADA, BO, STRANGER, CY = 0, 2, 1, 4


@pytest.fixture(scope="module")
def galleries(toys):
    return {
        embedder: FaceIdentifier(embedder=embedder).fit([toys.film(ADA), iter(toys.film(BO))], ["Ada", "Bo"])
        for embedder in ("sface", None)
    }


@pytest.fixture
def faces(galleries):
    return copy.deepcopy(galleries["sface"])


@pytest.fixture(params=["sface", None])
def either(galleries, request):
    return copy.deepcopy(galleries[request.param])


def beside(*films):
    return np.concatenate(films, axis=-2)


def answers(faces, frames):
    return [[identity.label or identity.status for _, identity in faces.update(frame)] for frame in frames]


def saved_bytes(faces, folder):
    save(faces, folder / "gallery.npz")
    return (folder / "gallery.npz").read_bytes()


def test_each_face_in_a_frame_keeps_its_track_and_name(either, toys):
    results = [either.update(frame) for frame in beside(*map(toys.film, (ADA, BO, STRANGER)))]
    for number, pairs in list(enumerate(results))[15:]:
        pairs.sort(key=lambda pair: pair[0].box[0])
        assert [identity.label for _, identity in pairs] == ["Ada", "Bo", None]
        assert iou(pairs[0][0].box, toys.box_at(number)) > 0.5
    stranger = results[-1][2][1]
    assert (stranger.status, stranger.nearest in either.names) == ("unknown", True)
    assert stranger.score < results[-1][0][1].score
    assert len({track.id for pairs in results for track, _ in pairs}) == 3


def test_the_embedder_runs_seldom_on_a_steady_face(faces, toys, monkeypatch):
    calls = []
    monkeypatch.setattr(SFace, "embed", lambda *arguments: calls.append(1) or toys.embed(*arguments))
    assert answers(faces, toys.film(ADA, 75)) == [["Ada"]] * 75
    assert 2 <= len(calls) <= 5


def test_a_name_does_not_pass_to_a_face_that_is_swapped_in(either, toys):
    frames = [toys.picture(ADA if number < 20 else STRANGER, number) for number in range(30)]
    given = answers(either, frames)
    assert given[19] == ["Ada"]
    assert "Ada" not in np.concatenate(given[20:])


def test_the_swapped_face_gets_another_id_and_without_the_manifold_would_get_the_name(faces, toys):
    frames = [toys.picture(ADA if number < 20 else STRANGER, number) for number in range(30)]
    assert [track.id for frame in frames for track, _ in faces.update(frame)] == [1] * 20 + [2] * 10
    given = answers(faces.set_params(track_manifold=False).reset(), frames)
    assert given[25] == ["Ada"]


def test_a_name_does_not_outlast_a_dissolve(faces, toys):
    people = np.r_[[ADA] * 10, np.linspace(ADA, STRANGER, 25), [STRANGER] * 15]
    given = answers(faces, map(toys.picture, people, range(50)))
    assert given[10] == ["Ada"]
    assert "Ada" not in np.concatenate(given[40:])


def test_a_name_outlasts_a_hidden_face(either, toys):
    frames = toys.film(ADA, 40)
    frames[20:28] = toys.WALL
    results = [either.update(frame) for frame in frames]
    assert {(track.id, identity.label) for ((track, identity),) in results[15:]} == {(1, "Ada")}
    assert results[27][0][0].status == "occluded"


def test_a_newcomer_is_found_within_half_a_second(faces, toys):
    frames = beside(toys.film(ADA), toys.film(BO))
    frames[:10, :, 200:] = toys.WALL
    assert [len(names) for names in answers(faces, frames)[22:]] == [2] * 8


def test_nothing_carries_into_another_video(faces, toys):
    answers(faces, toys.film(ADA, 20))
    ((track, identity),) = faces.update(toys.picture(STRANGER), time=0.0)
    assert (track.id, identity.label) == (2, None)


def test_an_empty_gallery_knows_nobody(either, toys):
    assert answers(FaceIdentifier(), toys.film(ADA, 1)) == [["unknown"]]
    answers(either, toys.film(ADA, 10))
    assert answers(either.forget("Ada").forget("Bo"), toys.film(ADA, 1)) == [["unknown"]]
    assert either.identify(toys.picture(ADA))[0][1].status == "unknown"
    assert answers(either.enroll("Ada", toys.film(ADA)), toys.film(ADA))[-1] == ["Ada"]


def test_the_threshold_decides(faces, toys):
    for parameters, person, label in ({"threshold": 1.5}, ADA, None), ({"threshold": -1}, STRANGER, "Ada"):
        faces = FaceIdentifier(**parameters).enroll("Ada", toys.picture(ADA))
        assert faces.identify(toys.picture(person))[0][1].label == label
        assert faces.update(toys.picture(person))[0][1].label == label


@pytest.mark.parametrize("turns", range(4))
def test_a_photo_is_learned_and_named_whichever_way_up(faces, toys, turns):
    photo = np.rot90(toys.picture(CY), turns)
    assert faces.enroll("Cy", photo).identify(toys.picture(CY, 9))[0][1].label == "Cy"
    ((box, identity),) = faces.identify(photo)
    assert identity.label == "Cy"
    assert iou(box, cv2.boundingRect((photo[..., 2] == 230).astype(np.uint8))) > 0.9


def test_small_faces_are_found_once_in_a_large_photo(faces, toys):
    photo, small = np.full((3000, 4000, 3), 90, np.uint8), cv2.resize(toys.picture(BO), None, fx=0.5, fy=0.5)
    for x, y in (100, 100), (1333 - 46, 1500 - 40), (3800, 2800):
        photo[y : y + 80, x : x + 100] = small
    assert [identity.label for _, identity in faces.identify(photo)] == ["Bo"] * 3


def test_photos_of_any_size_are_learned_and_poor_ones_count_for_less(toys):
    photos = [cv2.resize(toys.picture(ADA), None, fx=1 + k / 2, fy=1 + k / 2) for k in range(3)]
    faces = (
        FaceIdentifier().enroll("Ada", [*photos, toys.WALL]).enroll(" Ada ", toys.picture(ADA, contrast=0.4))
    )
    assert faces.people_["Ada"].counts.sum() == 4
    assert 3.2 < faces.recognizer_.manifolds_[0].subspaces_.counts.sum() < 3.8


def test_a_box_chooses_among_faces_even_one_that_comes_late(toys):
    frames = beside(toys.film(ADA, 60), toys.film(BO, 60))
    frames[:40, :, 200:] = toys.WALL
    with pytest.raises(ValueError, match=r"several faces: frame 4\d has them at .* and 27\d,40,.*--start"):
        FaceIdentifier().enroll("Bo", frames)
    faces = FaceIdentifier().enroll("Bo", frames, box=(270, 40, 64, 80))
    assert [faces.identify(toys.picture(person))[0][1].label for person in (ADA, BO)] == [None, "Bo"]


def test_a_small_face_in_the_background_does_not_stop_an_enrolment(toys):
    frames = toys.film(ADA)
    frames[:, :48, :60] = cv2.resize(toys.picture(BO), None, fx=0.3, fy=0.3)
    assert FaceIdentifier().enroll("Ada", frames).people_["Ada"].counts.sum() == 30


@pytest.mark.parametrize(
    ("name", "people", "box", "message"),
    [
        ("ada", [ADA], None, "resembles 'Ada'"),
        ("Ada", [BO], None, "resembles 'Bo'"),
        ("Ada", [STRANGER], None, "does not resemble 'Ada'"),
        ("Cy", [CY, STRANGER], None, "frame 20 .* two people"),
        ("Cy", [CY, STRANGER], (60, 40, 64, 80), "two people"),
    ],
)
def test_the_wrong_face_is_refused_until_forced(either, toys, name, people, box, message, tmp_path):
    frames, before = (
        np.concatenate([toys.film(person, 20) for person in people]),
        saved_bytes(either, tmp_path),
    )
    with pytest.raises(EnrolmentRefusedError, match=f"{message}.*--force"):
        either.enroll(name, frames, box)
    assert saved_bytes(either, tmp_path) == before
    assert saved_bytes(either.enroll(name, frames, box, force=True), tmp_path) != before


def interrupted(frames):
    yield from frames
    raise KeyboardInterrupt


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (lambda toys, pair: ("Ada", pair), "several faces.*--box"),
        (lambda toys, pair: ("Ada", [*toys.film(ADA, 3), pair[0]]), "several faces: frame 3"),
        (lambda toys, pair: ("Ada", pair, (0, 0, 400, 160)), "holds 2 faces"),
        (lambda toys, pair: ("Ada", pair, (0, 0, 20, 20)), "No face was found in the box"),
        (lambda toys, pair: ("Ada", pair[0], (0, 0, 20, 20)), "No face was found in the box"),
        (lambda toys, pair: ("Ada", pair, (700, 0, 20, 20)), "outside the frame"),
        (lambda toys, pair: ("Cy", [toys.picture(CY), toys.picture(STRANGER)]), "two people"),
        (lambda toys, pair: ("Cy", toys.picture(CY, contrast=0.1)), "too dark, blurred or small"),
        (lambda toys, pair: ("Cy", [toys.WALL] * 3), "No face"),
        (lambda toys, pair: ("Cy", []), "No face"),
        (lambda toys, pair: ("Ada", [*toys.film(ADA), None]), "None"),
        (lambda toys, pair: ("Ada", interrupted(toys.film(ADA))), None),
    ],
)
def test_a_failed_enrolment_changes_nothing(faces, toys, arguments, message, tmp_path):
    before = saved_bytes(faces, tmp_path)
    with pytest.raises(ValueError if message else KeyboardInterrupt, match=message):
        faces.enroll(*arguments(toys, beside(toys.film(ADA, 8), toys.film(BO, 8))))
    assert saved_bytes(faces, tmp_path) == before


@pytest.mark.parametrize(
    "name", [" ", "A\nda", "Unknown", "undecided", "\u200b", "A\u200bda", "A\u2028B", "\u200d", 7]
)
def test_what_cannot_be_read_as_a_name_is_refused(faces, toys, name):
    with pytest.raises(ValueError, match="name"):
        faces.enroll(name, toys.picture(CY))
    with pytest.raises(ValueError, match="name"):
        faces.rename("Ada", name)


def test_composed_and_decomposed_accents_are_one_name(toys):
    faces = FaceIdentifier().enroll("Zoe\u0308", toys.picture(ADA)).enroll("Zo\u00eb", toys.picture(ADA))
    assert faces.names == ["Zo\u00eb"]
    assert faces.rename("Zoe\u0308", "علی\u200cرضا").names == ["علی\u200cرضا"]


def test_a_forgotten_person_leaves_no_trace(either, toys, tmp_path):
    never_met = FaceIdentifier(embedder=either.embedder).enroll("Ada", toys.film(ADA))
    answers(either, toys.film(BO, 10))
    save(either, tmp_path / "both.npz")
    for gallery in (either, load(tmp_path / "both.npz")):
        assert saved_bytes(gallery.forget("Bo"), tmp_path) == saved_bytes(never_met, tmp_path)
    with pytest.raises(ValueError, match="'Bo' is not enrolled"):
        either.forget("Bo")


def test_merged_people_are_one(faces, toys):
    assert faces.rename("Ada", "Ada").rename("Bo", "Ada").names == ["Ada"]
    assert faces.people_["Ada"].counts.sum() == 60
    assert [faces.identify(toys.picture(person))[0][1].label for person in (ADA, BO)] == ["Ada"] * 2


def test_a_gallery_does_not_grow_with_frames(either, toys, tmp_path):
    before = len(saved_bytes(either, tmp_path))
    assert len(saved_bytes(either.enroll("Ada", toys.film(ADA)), tmp_path)) == pytest.approx(before, abs=200)


def test_a_pickle_goes_on_where_it_was_and_a_file_starts_afresh(either, toys, tmp_path):
    pair = beside(toys.film(ADA, 20), toys.film(BO, 20))
    expected = [either.update(frame) for frame in pair[:10]]
    save(either, tmp_path / "gallery.npz")
    unpickled, loaded = pickle.loads(pickle.dumps(either)), load(tmp_path / "gallery.npz")
    assert list(map(unpickled.update, pair[10:])) == list(map(either.update, pair[10:]))
    assert list(map(loaded.update, pair[:10])) == expected


def test_your_own_embedder_takes_the_networks_place(toys):
    embedder = FunctionTransformer(lambda crops: np.array([toys.embed(None, crop) for crop in crops]))
    faces = FaceIdentifier(embedder=embedder).enroll("Ada", toys.film(ADA)).enroll("Bo", toys.film(BO))
    given = [answers(faces.reset(), toys.film(person))[-1] for person in (ADA, BO, STRANGER)]
    assert given == [["Ada"], ["Bo"], ["unknown"]]


def test_the_prior_decides_the_features_when_there_is_no_embedder(toys):
    crops, film = make_faces(n_people=4, n_frames=30, n_sessions=1), toys.film(ADA)
    prior = fit_face_prior(AppearanceFeatures("pixels-1"), crops.images, crops.pose, crops.subject)
    assert FaceIdentifier(prior, embedder=None).enroll("Ada", film[:3]).features_.recipe == "pixels-1"
    assert answers(FaceIdentifier(None, embedder=None).enroll("Ada", film), film)[-1] == ["Ada"]


def test_it_is_an_estimator_under_any_output_setting(toys):
    pytest.importorskip("pandas")
    with pytest.raises(NotFittedError):
        check_is_fitted(faces := FaceIdentifier())
    with sklearn.config_context(transform_output="pandas"):
        check_is_fitted(faces.enroll("Ada", toys.picture(ADA)))
        assert answers(faces, toys.film(ADA, 2))[-1] == ["Ada"]


def test_another_crop_rule_embedder_or_weights_is_refused(faces, toys, monkeypatch):
    with pytest.raises(ValueError, match="new gallery"):
        copy.copy(faces).set_params(embedder=None).identify(toys.WALL)
    monkeypatch.setitem(WEIGHTS, "sface", replace(WEIGHTS["sface"], sha256="later"))
    with pytest.raises(ValueError, match="other weights"):
        faces.identify(toys.picture(ADA))
    faces.crop_rule_ = "later-2"
    with pytest.raises(ValueError, match="later-2"):
        faces.update(toys.WALL)


def test_the_picture_shows_each_persons_mean_face(faces):
    picture = draw_gallery(faces)[..., 0]
    for portraits in faces.people_.values():
        mean_face = portraits.images[portraits.counts.argmax()]
        assert cv2.matchTemplate(picture, mean_face, cv2.TM_SQDIFF_NORMED).min() < 1e-4


def test_the_cast_is_grouped_across_shots_but_twins_seen_together_stay_apart(toys):
    empty = np.array([toys.WALL] * 20)
    ada, bo, twin = (toys.film(person, 20) for person in (ADA, BO, CY))
    shots = np.concatenate([beside(ada, empty), beside(bo, empty), beside(empty, ada), beside(twin, twin)])
    gallery, cast = find_cast(TimedFrame(number, number / 25, frame) for number, frame in enumerate(shots))
    assert [len(member.intervals) for member in cast] == [2, 1, 1, 1]
    assert gallery.identify(ada[0])[0][1].label == "person 1"
