from itertools import product

import av
import cv2
import numpy as np
import pytest
from scipy.io import savemat

from skappear.datasets import (
    Pillar,
    load_eth80,
    load_kth,
    load_mot,
    load_nuaa,
    load_otb,
    load_people,
    load_pointing04,
    load_series,
    load_weizmann,
    make_face_clip,
)
from skappear.io import VideoWriter


def write_images(folder, n_frames):
    """Each frame spells its 1-based number in its blue and green."""
    folder.mkdir(parents=True)
    for number in range(1, n_frames + 1):
        image = np.full((8, 8, 3), (number // 256, number % 256, 0), np.uint8)
        cv2.imencode(".png", image)[1].tofile(folder / f"{number}.png")


def numbers(footage):
    return [256 * int(frame[0, 0, 0]) + int(frame[0, 0, 1]) for frame in footage]


def write_video(path, frames):
    path.parent.mkdir(parents=True, exist_ok=True)
    with VideoWriter(path, 25) as writer:
        for frame in frames:
            writer.write(frame)


def write_otb_sequence(folder, n_frames, n_rows, row="2,3,4,5\n"):
    write_images(folder / "img", n_frames)
    (folder / "groundtruth_rect.txt").write_text(row * n_rows)


@pytest.mark.parametrize(
    ("name", "n_frames", "n_rows", "first"), [("David", 770, 471, 300), ("Football1", 81, 74, 1)]
)
def test_otb_sequences_with_unannotated_images(tmp_path, name, n_frames, n_rows, first):
    write_otb_sequence(tmp_path / name, n_frames, n_rows)
    footage = load_otb(tmp_path)[name].footage
    assert len(footage) == n_rows
    assert numbers(footage[:: n_rows - 1]) == [first, first + n_rows - 1]


@pytest.mark.parametrize("row", ["2,3,4,5\n", "2\t3\t4\t5\r\n", "2 3 4 5\n"])
def test_otb_separators_parse_alike_and_count_from_zero(tmp_path, row):
    folder = tmp_path / "données" / "视频 (1)"
    write_otb_sequence(folder, 11, 11, row)
    clip = load_otb(folder)["视频 (1)"]
    assert clip.boxes.tolist() == [[1, 2, 4, 5]] * 11
    assert numbers(clip.footage) == list(range(1, 12))


def test_otb_gives_each_target_and_skips_an_empty_one(tmp_path):
    for name, first in (("Jogging", "1,1,2,2\n"), ("Human4", "")):
        write_images(tmp_path / "people" / name / "img", 1)
        (tmp_path / "people" / name / "groundtruth_rect.1.txt").write_text(first)
        (tmp_path / "people" / name / "groundtruth_rect.2.txt").write_text("3,3,2,2\n")
    clips = load_otb(tmp_path)
    assert {name: clip.boxes[0, 0] for name, clip in clips.items()} == {
        "Human4": 2,
        "Jogging-1": 0,
        "Jogging-2": 2,
    }
    assert clips["Human4"].target == "person"


def test_a_count_mismatch_gives_both_counts_and_spares_other_sequences(tmp_path):
    write_otb_sequence(tmp_path / "Bad", 5, 4)
    write_otb_sequence(tmp_path / "Good", 2, 2)
    clips = load_otb(tmp_path)
    assert len(clips["Good"].footage) == 2
    with pytest.raises(ValueError, match=r"4 boxes.* 5 frames"):
        clips["Bad"]


def test_sequences_of_one_name_are_both_kept(tmp_path):
    for part in ("a", "b"):
        write_otb_sequence(tmp_path / part / "Walk", 1, 1)
    assert list(load_otb(tmp_path)) == ["a/Walk", "b/Walk"]


def test_a_damaged_frame_is_an_error_rather_than_a_shift(tmp_path):
    write_otb_sequence(tmp_path / "Walk", 4, 4)
    (tmp_path / "Walk/img/2.png").write_bytes(b"not a picture")
    with pytest.raises(ValueError, match="Frame 2 of"):
        list(load_otb(tmp_path)["Walk"].footage)


def test_a_video_is_sliced_and_reversed_as_a_list_would_be(tmp_path):
    write_video(tmp_path / "video.mp4", [np.full((16, 16, 3), 8 * k, np.uint8) for k in range(30)])
    (tmp_path / "groundtruth_rect.txt").write_text("1,1,2,2\n" * 30)
    footage = load_otb(tmp_path)[tmp_path.name].footage
    frames = list(footage)
    np.testing.assert_array_equal(list(footage[::-1][3:9]), frames[::-1][3:9])
    np.testing.assert_array_equal(list(footage[17:]), frames[17:])


def test_missing_data_says_what_to_set(tmp_path, monkeypatch):
    monkeypatch.delenv("SKAPPEAR_DATA", raising=False)
    with pytest.raises(FileNotFoundError, match="SKAPPEAR_DATA"):
        load_otb()
    with pytest.raises(FileNotFoundError, match=r"gt/gt\.txt"):
        load_mot(tmp_path)


def write_mot_sequence(folder, truth="1,1,10,20,30,60,1,1,0.8\n", length=3):
    write_images(folder / "img1", 3)
    (folder / "seqinfo.ini").write_text(
        f"[Sequence]\nframeRate=7\nseqLength={length}\n", encoding="utf-8-sig"
    )
    for file, text in (("gt/gt.txt", truth), ("det/det.txt", "2,-1,1,1,4,4,25\n2,-1,1,1,4,4,80\n")):
        (folder / file).parent.mkdir()
        (folder / file).write_text(text)


def test_mot_as_published(tmp_path):
    write_mot_sequence(tmp_path / "train/Old", "1,1,10,20,30,60,1,-4.2,7.1,0\n")
    write_mot_sequence(tmp_path / "train/New")
    write_images(tmp_path / "test/Unannotated/img1", 1)
    (tmp_path / "train/pillars.csv").write_text(
        "sequence,id,first,last,left,right\r\nNew,1,1,3,2,5\r\n", "utf-8-sig"
    )
    crowds = dict(load_mot(tmp_path, full_score=50))
    assert list(crowds) == ["New", "Old"]
    for crowd in crowds.values():
        assert crowd.truth[:, :7].tolist() == [[0, 1, 9, 19, 30, 60, 1]]
        assert [boxes[:, 4].tolist() for boxes in crowd.detections] == [[], [0.5, 1], []]
        assert crowd.footage.frame_rate == 7
    assert (crowds["New"].pillars, crowds["Old"].pillars) == ([Pillar(1, 0, 3, 2, 5)], [])


def test_mot_with_frames_missing_gives_both_counts(tmp_path):
    write_mot_sequence(tmp_path / "Short", length=5)
    with pytest.raises(ValueError, match="5 frames, but has 3"):
        load_mot(tmp_path)["Short"]


def write_pointing_picture(root, name, shade):
    folder = root / "Person03"
    folder.mkdir(exist_ok=True)
    image = np.zeros((100, 120, 3), np.uint8)
    image[16:64, 56:104] = shade
    cv2.imwrite(str(folder / f"{name}.jpg"), image)
    (folder / f"{name}.txt").write_text(f"{name}.jpg\n\nFace\n80\n40\n30\n40\n")


def test_pointing04_as_published(tmp_path):
    names = ["personne03200-90+0", "personne03201-60-90", "person03213-60+90", "personne03226-30+90"]
    for shade, name in enumerate([*names, "personne03214-30-90", "personne03246+0+0"], 1):
        write_pointing_picture(tmp_path, name, 40 * shade)
    data = load_pointing04(tmp_path)
    assert (set(data.subject), set(data.session)) == ({2}, {1})
    assert data.pan.tolist() == [0, -90, 90, 90, -90, 0]
    assert data.pose_names[data.pose].tolist() == ["down", "left", "right", "right", "left", "frontal"]
    np.testing.assert_allclose(data.images.mean(axis=(1, 2)), 40 * np.arange(1, 7), atol=2)


def test_pointing04_order_and_poses_agree_with_the_stored_crops(tmp_path, data_home):
    stored = load_pointing04(data_home / "faces/pointing04.npz")
    for tilt, pan in zip(stored.tilt[:93], stored.pan[:93], strict=True):
        write_pointing_picture(tmp_path, f"personne03100{tilt:+}{pan:+}", 0)
    published = load_pointing04(tmp_path)
    for label in ("tilt", "pan", "pose"):
        np.testing.assert_array_equal(published[label], stored[label][:93])


def test_a_folder_per_person_with_training_first(tmp_path, model_home):
    for seed, file in enumerate(["training/Zoë/z.mp4", "testing/Zoë/a.mp4", "training/bo/b.mp4"]):
        write_video(tmp_path / file, make_face_clip(seed, 2).frames)
    (tmp_path / "training/bo/notes.txt").write_text("stray")
    (tmp_path / "testing/Zoë/cut.avi").write_bytes(b"RIFF")
    with pytest.warns(UserWarning, match="left out"):
        data = load_people(tmp_path)
    assert list(data.errors) == ["testing/Zoë/cut.avi"]
    assert data.images.shape == (6, 64, 64)
    assert data.subject[::2].tolist() == ["Zoë", "bo", "Zoë"]
    assert data.sequence.tolist() == [0, 0, 1, 1, 2, 2]


def test_weizmann_selects_by_action_and_length(tmp_path):
    masks = {"ida_walk": np.ones((3, 2, 9)), "ida_run": np.ones((3, 2, 9)), "lena_walk1": np.ones((3, 2, 4))}
    savemat(tmp_path / "masks.mat", {"aligned_masks": masks})
    walks = load_weizmann(tmp_path / "masks.mat", action="walk", min_frames=5)
    assert {name: (walk.shape, walk.max()) for name, walk in walks.items()} == {"ida_walk": ((9, 3, 2), 255)}


def test_every_real_data_set_loads(data_home):
    clips = load_otb()
    assert [clip.target for clip in clips.values()] == ["face"] * 9 + ["person"] * 11
    assert sum(len(crowd.pillars) for crowd in load_mot().values()) == 38
    assert (len(load_nuaa().images), len(load_eth80().images)) == (1702, 3280)
    assert len(load_weizmann(action="walk", min_frames=65)) == 8
    assert [len(passes) for passes in load_kth().values()] == [4, 4, 4]
    assert {name: record.shape[1] for name, record in load_series().items()} == {
        "35_01": 62,
        "dryer": 2,
        "gas_furnace": 2,
    }


def test_honda_as_distributed_names_its_people_and_keeps_every_ready_crop(tmp_path):
    for part, name in product(("Training", "Testing"), ("ada", "bo")):
        write_images(tmp_path / "honda" / part / "videos" / name / "clip", 3)
    data = load_people(tmp_path / "honda")
    assert data.subject[::3].tolist() == ["ada", "bo", "ada", "bo"]
    assert data.images.shape == (12, 64, 64)
    with pytest.raises(ValueError, match="one person, 'honda'"):
        load_people(tmp_path)


def test_frames_with_no_face_are_counted(tmp_path, model_home):
    write_video(
        tmp_path / "ada/a.mp4", make_face_clip(0, 3).frames * np.uint8([1, 0, 1])[:, None, None, None]
    )
    with pytest.warns(UserWarning, match="1 of 3 frames were left out"):
        assert load_people(tmp_path).n_faceless == 1


def test_frames_are_counted_where_the_header_is_wrong(tmp_path):
    with av.open(tmp_path / "video.mkv", "w") as file:
        stream = file.add_stream("ffv1", 25, width=16, height=16)
        for time in (0, 1, 2, 20):
            frame = av.VideoFrame.from_ndarray(np.zeros((16, 16, 3), np.uint8))
            frame.pts = time
            file.mux(stream.encode(frame))
        file.mux(stream.encode())
    (tmp_path / "groundtruth_rect.txt").write_text("1,1,2,2\n" * 4)
    assert len(list(load_otb(tmp_path)[tmp_path.name].footage)) == 4
    (tmp_path / "groundtruth_rect.txt").write_text("1,1,2,2\n" * 3)
    with pytest.raises(ValueError, match=r"3 boxes.* 4 frames"):
        load_otb(tmp_path)[tmp_path.name]


def test_sets_are_joined_and_folds_come_from_above(tmp_path):
    for folder in ("near/people/Walk", "far/Walk", "far/Run"):
        write_otb_sequence(tmp_path / folder, 1, 1)
    write_mot_sequence(tmp_path / "crowds/Street")
    (tmp_path / "folds.csv").write_text(
        "sequence,fold\r\nnear/people/Walk,0\r\nfar/Walk,3\r\ncrowds/Street,1\r\n", "utf-8-sig"
    )
    clips = load_otb(tmp_path, sets=["near", "far"])
    assert {name: (clip.set_name, clip.fold) for name, clip in clips.items()} == {
        "near/people/Walk": ("near", 0),
        "far/Walk": ("far", 3),
        "Run": ("far", None),
    }
    assert load_mot(tmp_path / "crowds/Street")["Street"].fold == 1
    (tmp_path / "folds.csv").write_text("sequence,fold\nfar/Walk,first\n")
    with pytest.raises(ValueError, match=r"folds\.csv needs"):
        clips["Run"]


def test_the_wide_sets_have_folds_and_true_frame_rates(data_home):
    clips = dict(load_otb(sets=["sot", "sot-wide"]))
    assert len(clips) == 67 and {clip.fold for clip in clips.values()} == {0, 1, 2, 3}
    assert all(
        clip.footage.frame_rate == (10 if name.startswith("uav-") else 25) for name, clip in clips.items()
    )
    crowds = load_mot(sets=["mot", "mot-wide"], detections=None)
    assert [crowd.footage.frame_rate for crowd in crowds.values()] == [30, 7, 25, 30]
