from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from keepsight.engine import KeepsightError
from keepsight.engine.learning.questions import MOST_WAITING, Place, Question, Questions

LABELS = {label: label for label in ("mug", "bin")}
SAMPLE = Path(__file__).parents[2] / "samples" / "things-v1"


def question(label="mug", x=100, usefulness=0.5, source="door"):
    image = np.random.default_rng(x).integers(0, 256, (200, 4000, 3), np.uint8)
    return Question.about(image, Place(label, source, (x, 50, 40, 60)), usefulness)


@pytest.fixture
def store(tmp_path):
    return Questions(tmp_path / "things.keepsight")


def test_with_nothing_to_ask_there_is_no_file(store):
    store.add([], LABELS)
    assert store.waiting(LABELS) == [] and not store.path.exists()


def test_the_most_useful_come_first_and_objects_take_turns(store):
    asked = [question("mug", 100, 0.8), question("mug", 200, 0.9), question("bin", 300, 0.6)]
    store.add(asked, LABELS)
    assert store.waiting(LABELS) == [asked[1], asked[2], asked[0]]
    assert store.waiting(["bin"]) == [store.get(asked[2].id)]


def test_a_place_is_asked_about_once(store):
    store.add([question(x=100), question(x=102)], LABELS)
    [only] = store.waiting(LABELS)
    store.settle(only.id)
    store.add([question(x=101), question(x=103, source="yard")], LABELS)
    assert [waiting.place.source for waiting in store.waiting(LABELS)] == ["yard"]
    with pytest.raises(KeepsightError, match="answered already"):
        store.get(only.id)


def test_past_the_limit_the_least_useful_go(store):
    store.add([question(x=50 * number, usefulness=number / 100) for number in range(MOST_WAITING + 5)], LABELS)
    assert min(waiting.usefulness for waiting in store.waiting(LABELS)) == 0.05


def test_questions_added_at_once_are_all_kept(store):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda x: store.add([question(x=x)], LABELS), range(0, 800, 100)))
    assert len(store.waiting(LABELS)) == 8


def test_a_damaged_file_is_named(store):
    store.path.write_bytes(b"not an archive")
    with pytest.raises(KeepsightError, match=r"things\.keepsight\.questions is damaged"):
        store.waiting(LABELS)


def test_the_first_format_opens():
    [only] = Questions(SAMPLE).waiting(LABELS)
    assert (only.label, only.usefulness, only.box, only.picture.shape) == ("mug", 0.5, (21, 21, 40, 60), (102, 82, 3))
