import numpy as np
import pytest

from keepsight.engine import KeepsightError
from keepsight.engine.pictures.pixels import shrunk
from keepsight.tools.viewer.teaching.pictures import HeldPictures, to_pixels

IMAGE = np.zeros((100, 200, 3), np.uint8)


def test_the_picture_unused_for_longest_makes_room():
    pictures = HeldPictures(most_bytes=2 * IMAGE.nbytes)
    first, second = pictures.hold(IMAGE), pictures.hold(IMAGE)
    assert pictures[first] is IMAGE
    third = pictures.hold(IMAGE)
    assert pictures[first] is pictures[third]
    with pytest.raises(KeepsightError, match="no longer kept"):
        pictures[second]


def test_a_box_is_cut_to_its_picture():
    assert to_pixels((-0.25, 0.5, 0.5, 1), IMAGE) == (0, 50, 50, 50)


@pytest.mark.parametrize("box", [(0.5, 0.5, 0, 0.1), (1.2, 0, 0.1, 0.1), (0.5, 0.5, -0.2, 0.2)])
def test_an_empty_box_is_refused(box):
    with pytest.raises(KeepsightError, match="draw it again"):
        to_pixels(box, IMAGE)


def test_only_large_pictures_are_shrunk():
    assert shrunk(IMAGE, 200) is IMAGE
    assert shrunk(IMAGE, 50).shape == (25, 50, 3)
    assert shrunk(np.zeros((1, 9000, 3), np.uint8), 50).shape == (1, 50, 3)
