import copy
import pickle

import cv2
import numpy as np
import pytest

from skappear import AppearanceFeatures, FaceIdentifier, load, save
from skappear.datasets import make_face_clip, make_faces
from skappear.geometry import box_to_window, crop, iou
from skappear.recognition import fit_face_prior
from skappear.viz import draw_gallery

pytestmark = pytest.mark.usefixtures("model_home")

ADA, BO, STRANGER = (make_face_clip(person, 40) for person in range(3))
PAIR = np.concatenate([ADA.frames, BO.frames], axis=2)
BLANK = np.full_like(ADA.frames[0], 90)


@pytest.fixture(scope="module")
def enrolled(model_home):
    return FaceIdentifier().enroll("Ada", ADA.frames).enroll("Bo", iter(BO.frames))


@pytest.fixture
def faces(enrolled):
    return copy.deepcopy(enrolled)


def answers(faces, frames):
    return [[identity.label or identity.status for _, identity in faces.update(frame)] for frame in frames]


def saved_bytes(faces, folder):
    save(faces, folder / "gallery.npz")
    return (folder / "gallery.npz").read_bytes()


def test_each_face_in_a_frame_keeps_its_track_and_name(faces):
    results = [faces.update(frame) for frame in np.concatenate([PAIR, STRANGER.frames], axis=2)]
    for pairs, box in list(zip(results, ADA.boxes, strict=True))[15:]:
        pairs.sort(key=lambda pair: pair[0].box[0])
        assert [identity.label for _, identity in pairs] == ["Ada", "Bo", None]
        assert iou(pairs[0][0].box, box) > 0.5
    assert results[-1][2][1].status == "unknown"
    assert len({track.id for pairs in results for track, _ in pairs}) == 3


def test_a_name_outlasts_a_hidden_face(faces):
    frames = ADA.frames.copy()
    frames[20:28] = BLANK
    results = [faces.update(frame) for frame in frames]
    assert {(track.id, identity.label) for ((track, identity),) in results[15:]} == {(1, "Ada")}
    assert results[27][0][0].status == "occluded"


def test_a_leaning_head_is_turned_upright(faces):
    for angle in range(0, 41, 2):
        ((track, identity),) = faces.update(
            crop(ADA.frames[0], (*box_to_window(ADA.boxes[0])[:2], 320, 240, -angle), (320, 240))
        )
    assert track.angle == pytest.approx(40, abs=12)
    assert identity.label == "Ada"


def test_a_newcomer_is_found_within_half_a_second(faces):
    frames = PAIR.copy()
    frames[:10, :, 320:] = BLANK
    assert [len(names) for names in answers(faces, frames)[22:]] == [2] * 18


def test_nothing_carries_into_another_video(faces):
    answers(faces, ADA.frames[:20])
    ((track, identity),) = faces.update(cv2.resize(STRANGER.frames[0], (400, 300)))
    assert (track.id, identity.label) == (2, None)
    answers(faces.reset(), ADA.frames[:20])
    assert faces.update(STRANGER.frames[0], time=0.0)[0][1].label is None


def test_an_empty_gallery_knows_nobody(faces):
    assert answers(FaceIdentifier(), ADA.frames[:1]) == [["unknown"]]
    answers(faces, ADA.frames[:10])
    assert answers(faces.forget("Ada").forget("Bo"), ADA.frames[10:11]) == [["unknown"]]
    assert answers(faces.enroll("Ada", ADA.frames), ADA.frames[11:30])[-1] == ["Ada"]


def test_photos_of_any_size_and_kind_are_learned():
    photos = [cv2.resize(frame, None, fx=1 + k / 2, fy=1 + k / 2) for k, frame in enumerate(ADA.frames[:4])]
    photos += [cv2.cvtColor(ADA.frames[9], cv2.COLOR_BGR2GRAY), BLANK]
    faces = FaceIdentifier().enroll("Ada", photos).enroll(" Ada ", ADA.frames[20])
    assert faces.names == ["Ada"]
    assert faces.people_["Ada"].counts.sum() == 6


def test_a_box_chooses_among_faces():
    faces = FaceIdentifier().enroll("Bo", PAIR, box=BO.boxes[0] + [320, 0, 0, 0])
    assert faces.people_["Bo"].counts.sum() > 35
    assert answers(faces, BO.frames)[-1] == ["Bo"]
    assert answers(faces.reset(), ADA.frames)[-1] == ["unknown"]


def interrupted():
    yield from ADA.frames[:12]
    raise KeyboardInterrupt


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("Ada", PAIR), "several faces.*--box"),
        (("Ada", [*ADA.frames[:3], PAIR[0]]), "several faces: frame 3"),
        (("Ada", PAIR, (0, 0, 640, 240)), "holds 2 faces"),
        (("Ada", PAIR, (0, 0, 20, 20)), "No face was found in the box"),
        (("Ada", PAIR, (700, 0, 20, 20)), "outside the frame"),
        (("Cy", [BLANK] * 3), "No face"),
        (("Cy", []), "No face"),
        (("Ada", [*ADA.frames[:12], None]), "None"),
        (("Ada", interrupted()), None),
        ((" ", ADA.frames), "blank"),
        (("A\nda", ADA.frames), "one line"),
        (("unknown", ADA.frames), "strangers"),
    ],
)
def test_a_failed_enrolment_changes_nothing(faces, arguments, message, tmp_path, monkeypatch):
    monkeypatch.setattr("skappear.identify._identifier._BATCH", 4)
    before = saved_bytes(faces, tmp_path)
    with pytest.raises(ValueError if message else KeyboardInterrupt, match=message):
        faces.enroll(*arguments)
    assert saved_bytes(faces, tmp_path) == before


def test_a_forgotten_person_leaves_no_trace(faces, tmp_path):
    never_met = FaceIdentifier().enroll("Ada", ADA.frames)
    answers(faces, BO.frames[:10])
    save(faces, tmp_path / "both.npz")
    for gallery in (faces, load(tmp_path / "both.npz")):
        assert saved_bytes(gallery.forget("Bo"), tmp_path) == saved_bytes(never_met, tmp_path)
    with pytest.raises(ValueError, match="'Bo' is not enrolled"):
        faces.forget("Bo")


def test_a_gallery_does_not_grow_with_frames(faces, tmp_path):
    before = len(saved_bytes(faces, tmp_path))
    assert len(saved_bytes(faces.enroll("Ada", ADA.frames), tmp_path)) == pytest.approx(before, abs=200)


def test_composed_and_decomposed_accents_are_one_name():
    faces = FaceIdentifier().enroll("Zoe\u0308", ADA.frames[0]).enroll("Zo\u00eb", ADA.frames[1])
    assert faces.names == ["Zo\u00eb"]


def test_a_pickle_goes_on_where_it_was_and_a_file_starts_afresh(faces, tmp_path):
    expected = [faces.update(frame) for frame in PAIR[:10]]
    save(faces, tmp_path / "gallery.npz")
    unpickled, loaded = pickle.loads(pickle.dumps(faces)), load(tmp_path / "gallery.npz")
    assert [unpickled.update(frame) for frame in PAIR[10:20]] == [
        faces.update(frame) for frame in PAIR[10:20]
    ]
    assert [loaded.update(frame) for frame in PAIR[:10]] == expected


def test_the_prior_decides_the_features():
    crops = make_faces(n_people=4, n_frames=30, n_sessions=1)
    prior = fit_face_prior(AppearanceFeatures("pixels-1"), crops.images, crops.pose, crops.subject)
    assert FaceIdentifier(prior).enroll("Ada", ADA.frames[:3]).features_.recipe == "pixels-1"
    assert answers(FaceIdentifier(None).enroll("Ada", ADA.frames), ADA.frames)[-1] == ["Ada"]


def test_another_crop_rule_is_refused(faces):
    faces.crop_rule_ = "later-2"
    with pytest.raises(ValueError, match="later-2"):
        faces.update(BLANK)


def test_the_picture_shows_each_persons_mean_face(faces):
    picture = draw_gallery(faces)[..., 0]
    for portraits in faces.people_.values():
        mean_face = portraits.images[portraits.counts.argmax()].round().astype(np.uint8)
        assert cv2.matchTemplate(picture, mean_face, cv2.TM_SQDIFF_NORMED).min() < 1e-4
