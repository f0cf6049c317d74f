import numpy as np

from skappear.viz import draw_label


def drawn(text, shape=(60, 120, 3)):
    image = np.zeros(shape, np.uint8)
    draw_label(image, text, (5, 30), (255, 255, 255))
    return image


def test_letters_beyond_ascii_are_drawn_as_themselves():
    names = ["Zoe", "Zoë", "Zoé", "Zoя", "Zoω", "Zo?", "Zo??"]
    assert len({drawn(name).tobytes() for name in names}) == len(names)


def test_a_label_larger_than_the_image_fills_it():
    assert drawn("a long name", shape=(8, 8, 3)).all()
