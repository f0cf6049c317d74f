import itertools

import cv2
import numpy as np
import pillow_heif
import pytest
from PIL import Image, PngImagePlugin

from skappear.io import list_photos, read_video

from .clips import numbered_frames, numbers_of, save_image

pytestmark = pytest.mark.filterwarnings("error")


def test_photos_are_told_from_footage_and_know_their_files(tmp_path):
    scenery = cv2.resize(np.random.default_rng(0).integers(0, 256, (6, 120), np.uint8), (1920, 96))
    for step, is_photos in ((1, False), (128, True)):
        for number in range(12):
            save_image(tmp_path / f"IMG_{number}.png", scenery[:, step * number :][:, :128])
        assert read_video(tmp_path).is_photos == is_photos
    assert not read_video(tmp_path, frame_rate=5).is_photos
    save_image(tmp_path / "ada.png", scenery)
    names = [frame.path.stem for frame in read_video(list_photos(tmp_path)).timed()]
    assert names == ["ada", *(f"IMG_{number}" for number in range(12))]


def test_a_folder_of_videos_is_not_read_as_its_thumbnail(tmp_path):
    save_image(tmp_path / "folder.jpg", numbered_frames(1)[0])
    (tmp_path / "a.mp4").touch()
    with pytest.raises(ValueError, match=r"folder of videos, such as a\.mp4"):
        read_video(tmp_path)


def test_a_missing_folder_named_for_a_date_is_no_camera():
    with pytest.raises(FileNotFoundError, match="20240101120000"):
        read_video("20240101120000")


@pytest.mark.parametrize("name", ["a.png", "a.webp", "a.tif"])
def test_an_animation_or_a_stack_gives_every_frame(tmp_path, name):
    first, *rest = map(Image.fromarray, numbered_frames(4))
    first.save(tmp_path / name, save_all=True, append_images=rest, duration=[100, 100, 300, 100])
    video = read_video(tmp_path / name)
    assert numbers_of(video) == [0, 1, 2, 3] and not video.is_photos
    assert video.timestamps == pytest.approx([0, 0.04, 0.08, 0.12] if "tif" in name else [0, 0.1, 0.2, 0.5])


def test_a_heic_photo_is_whole_upright_and_in_colour(tmp_path):
    image = np.zeros((96, 128, 3), np.uint8)
    image[:32, :32] = (255, 0, 0)
    tags = Image.Exif()
    tags[0x0112] = 6
    photo = pillow_heif.from_pillow(Image.fromarray(image))
    photo.save(tmp_path / "a.HEIC", exif=tags.tobytes(), thumbnails=[32], tile_size=64)
    (frame,) = read_video(tmp_path / "a.HEIC")
    assert frame.shape == (128, 96, 3) and frame[8, -8].tolist() == pytest.approx([0, 0, 255], abs=12)


def test_a_png_with_megabytes_of_text_is_read(tmp_path):
    text = PngImagePlugin.PngInfo()
    text.add_itxt("XML:com.adobe.xmp", "x" * 2**21, zip=True)
    Image.fromarray(numbered_frames(6)[5]).save(tmp_path / "a.png", pnginfo=text)
    assert numbers_of(read_video(tmp_path / "a.png")) == [5]


def test_a_photo_past_pillows_limit_draws_no_warning(tmp_path, monkeypatch):
    save_image(tmp_path / "a.jpg", numbered_frames(1)[0])
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 2000)
    assert numbers_of(read_video(tmp_path / "a.jpg")) == [0]


def test_a_photo_whose_header_claims_too_many_pixels_is_refused(tmp_path):
    save_image(path := tmp_path / "a.jpg", numbered_frames(1)[0])
    content = path.read_bytes()
    sides = content.index(b"\xff\xc0") + 5
    path.write_bytes(content[:sides] + 2 * (15_000).to_bytes(2) + content[sides + 4 :])
    with pytest.raises(ValueError, match=r"a\.jpg is too large"):
        read_video(path)


@pytest.mark.parametrize("suffix", [".ppm", ".png", ".bmp", ".webp", ".jpg"])
@pytest.mark.parametrize("length", [5, 20, 300])
def test_a_cut_off_image_is_an_error_naming_it(tmp_path, suffix, length):
    save_image(path := tmp_path / f"a{suffix}", numbered_frames(1)[0])
    path.write_bytes(path.read_bytes()[:length])
    with pytest.raises(ValueError, match=f"a{suffix} is not a readable image"):
        list(read_video(path))


def test_a_folder_is_read_in_natural_order_without_strays(tmp_path):
    folder = tmp_path / "données" / "视频 (1)"
    (folder / "3.png").mkdir(parents=True)
    frames = numbered_frames(11)
    for number, name in [(1, "1.png"), (2, "2.png"), (10, "10.PNG"), (0, "preview.png")]:
        save_image(folder / name, frames[number])
    for name in ("._1.png", "Thumbs.db", "notes.txt"):
        (folder / name).write_text("stray")
    with pytest.warns(UserWarning, match="preview.png"):
        assert numbers_of(read_video(folder)) == [1, 2, 10]


@pytest.mark.parametrize("stray", ["cover2024.png", "frame1 (copy).png"])
def test_a_stray_is_left_out_even_with_a_number_in_its_name(tmp_path, stray):
    (tmp_path / "img").mkdir()
    frames = numbered_frames(4)
    for frame, name in zip(frames, [stray, "frame1.png", "frame2.png", "frame3.png"], strict=True):
        save_image(tmp_path / name, frame)
    with pytest.warns(UserWarning, match="Left out"):
        assert numbers_of(read_video(tmp_path)) == [1, 2, 3]


def test_a_damaged_image_is_skipped_and_the_rest_keep_their_numbers(tmp_path):
    for number, frame in enumerate(numbered_frames(3)):
        save_image(tmp_path / f"{number}.png", frame)
    (tmp_path / "1.png").write_bytes(b"")
    with pytest.warns(UserWarning, match="1.png"):
        assert [frame.number for frame in read_video(tmp_path).timed()] == [0, 2]


def test_grey_deep_and_transparent_images_read_alike(tmp_path):
    grey = numbered_frames(1)[0, ..., 0]
    kinds = [grey, grey.astype(np.uint16) * 257, np.dstack([grey] * 3 + [np.full_like(grey, 255)])]
    for number, (image, suffix) in enumerate(itertools.product(kinds, ["png", "tif"])):
        save_image(tmp_path / f"{number}.{suffix}", image)
    assert np.array_equal(list(read_video(tmp_path)), [np.dstack([grey] * 3)] * 6)


def test_a_photo_is_turned_as_its_tag_says(tmp_path):
    tags = Image.Exif()
    tags[0x0112] = 6
    Image.new("RGB", (64, 48)).save(tmp_path / "a.jpg", exif=tags)
    assert [frame.shape for frame in read_video(tmp_path / "a.jpg")] == [(64, 48, 3)]
