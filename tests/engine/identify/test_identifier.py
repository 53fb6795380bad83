"""Learning "same or different", and the identifier's file."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from keepsight.engine import KeepsightError
from keepsight.engine.files.archive import read_archive, write_archive
from keepsight.engine.identify.pairwise.identifier import UNTRAINED, Identifier
from keepsight.engine.identify.pairwise.training import train_identifier
from support.lookalikes import DAMAGE, crop, paired_crops, trained_identifier

SAMPLE = Path(__file__).parents[2] / "samples" / "robots-v1.identifier"


def accuracy(identifier, patches=None):
    crops, pairs, same = paired_crops(range(12))
    scores = np.array([identifier.compare(crops[left], crops[right], patches) for left, right in pairs])
    return np.mean((scores > 0.5) == same)


@pytest.mark.parametrize("patches", [None, 20])
def test_it_tells_apart_look_alikes_that_it_never_saw(patches):
    assert accuracy(trained_identifier(), patches) >= 0.95


def test_untrained_it_still_tells_plain_differences():
    assert accuracy(UNTRAINED) >= 0.9


def test_the_generative_method_does_too():
    assert accuracy(train_identifier(*paired_crops(range(100, 112)), "generative")) >= 0.9


def test_few_patches_are_the_start_of_more_and_depend_on_the_crop():
    identifier = trained_identifier()
    first, second = (identifier.describe(crop(robot, 0)) for robot in (1, 2))
    assert np.array_equal(identifier.probe(first, 20).patches, identifier.probe(first, 40).patches[:20])
    assert not np.array_equal(identifier.probe(first, 20).patches, identifier.probe(second, 20).patches)
    assert len(identifier.probe(first, 10**6).patches) == len(identifier.probe(first).patches)


@pytest.mark.parametrize("method", ["discriminative", "generative"])
def test_a_crop_is_the_same_as_itself_and_not_as_a_blank(method):
    identifier = replace(trained_identifier(), method=method)
    assert identifier.compare(crop(1, 0), crop(1, 0)) > 0.9
    assert identifier.compare(crop(1, 0), np.zeros((9, 9), np.uint8)) < 0.1


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("crops", [[crop(1, 0), crop(1, 1), crop(2, 0)], [np.zeros((5, 5), np.uint8)] * 3])
def test_the_least_that_can_be_learned_from_gives_a_usable_file(crops, tmp_path):
    train_identifier(crops, np.array([[0, 1], [0, 2]]), np.array([True, False])).save(tmp_path / "least")
    assert 0 <= Identifier.load(tmp_path / "least").compare(crop(1, 0), crop(1, 2), 20) <= 1


def test_one_class_is_refused():
    with pytest.raises(KeepsightError, match="both same and different"):
        train_identifier([crop(1, 0), crop(1, 1)], np.array([[0, 1]]), np.array([True]))


def test_a_saved_identifier_gives_the_same_scores(tmp_path):
    trained_identifier().save(tmp_path / "robots")
    pair = crop(1, 0), crop(1, 1), 20
    assert Identifier.load(tmp_path / "robots").compare(*pair) == pytest.approx(trained_identifier().compare(*pair))


def test_the_sample_of_version_1_still_works():
    assert accuracy(Identifier.load(SAMPLE)) >= 0.85


@pytest.mark.parametrize("damage", DAMAGE)
def test_inconsistent_arrays_are_refused(damage, tmp_path):
    header, arrays = read_archive(SAMPLE, "identifier", 1)
    for name in set(arrays) - ({"nuisances"} if damage == "a row short" else set()):  # any number of those will do
        write_archive(tmp_path / "bad", "identifier", 1, header, arrays | {name: DAMAGE[damage](arrays[name])})
        with pytest.raises(KeepsightError, match="damaged"):
            Identifier.load(tmp_path / "bad")


@pytest.mark.parametrize(
    "change", [{"reach": 10**9}, {"reach": -1}, {"reach": "2"}, {"method": []}, {"mirrored": None}]
)
def test_an_inconsistent_header_is_refused(change, tmp_path):
    header, arrays = read_archive(SAMPLE, "identifier", 1)
    write_archive(tmp_path / "bad", "identifier", 1, header | change, arrays)
    with pytest.raises(KeepsightError, match="damaged"):
        Identifier.load(tmp_path / "bad")
