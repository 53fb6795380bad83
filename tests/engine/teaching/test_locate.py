"""Finding the subject of a whole photo."""

import cv2
import numpy as np
import pytest

from keepsight.engine import KeepsightError
from keepsight.engine.boxes import iou
from keepsight.engine.teaching.imagery.clutter import synthesise
from keepsight.engine.teaching.locate import locate_object
from keepsight.tools.demo import artwork

DARK = (35, 30, 30)
SMALL, LARGE = (290, 200, 70, 60), (30, 25, 580, 430)


def table(subject):
    """A dark thing with a white label, on a table that is lit from one side."""
    photo = np.full((480, 640, 3), (205, 215, 220)) * np.linspace(0.7, 1, 640)[:, None]
    photo = (photo + np.random.default_rng(0).normal(0, 2, photo.shape)).astype(np.uint8)
    x, y, width, height = subject
    cv2.rectangle(photo, subject, DARK, cv2.FILLED)
    cv2.rectangle(photo, (x + width // 3, y + height // 3, width // 3, height // 4), (240, 240, 240), cv2.FILLED)
    return photo


@pytest.mark.parametrize(
    ("subject", "draw"),
    [
        (SMALL, lambda photo: None),
        (LARGE, lambda photo: None),
        (SMALL, lambda photo: cv2.rectangle(photo, (0, 0, 330, 110), DARK, cv2.FILLED)),
        (SMALL, lambda photo: cv2.circle(photo, (530, 380), 80, (30, 30, 220), cv2.FILLED)),
        (SMALL, lambda photo: cv2.line(photo, (350, 230), (640, 330), DARK, 6)),
    ],
    ids=["small", "filling the photo", "its colour at the edge too", "a larger neighbour", "on a cable"],
)
def test_the_subject_is_boxed(subject, draw):
    photo = table(subject)
    draw(photo)
    box, mask = locate_object(photo)
    assert iou(box, subject) > 0.8
    assert mask.shape == photo.shape[:2] and cv2.boundingRect(mask) == box


def test_a_thing_of_many_colours_is_boxed_whole_before_a_busy_background():
    photo = cv2.resize(synthesise(np.random.default_rng(3), vivid=True), (640, 480))
    carton = artwork.shrink(artwork.sprite("juice"), 3 / artwork.OVERSAMPLING)
    left, top = (640 - carton.shape[1]) // 2, (480 - carton.shape[0]) // 2
    artwork.paste(photo, carton, left, top)
    x, y, width, height = cv2.boundingRect(np.ascontiguousarray(carton[..., 3]))
    assert iou(locate_object(photo)[0], (left + x, top + y, width, height)) > 0.7


@pytest.mark.parametrize("shape", [(480, 640, 3), (1, 1, 3), (3, 2000, 3)])
def test_a_blank_photo_is_refused(shape):
    with pytest.raises(KeepsightError, match="no object stands out"):
        locate_object(np.random.default_rng(0).normal(128, 2, shape).astype(np.uint8))
