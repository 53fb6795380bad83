"""The gallery: its discriminants, its two searches, strangers, added names and its file."""

from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from keepsight.engine import KeepsightError
from keepsight.engine.files.archive import read_archive, write_archive
from keepsight.engine.identify.gallery import enrolment
from keepsight.engine.identify.gallery.discriminants import candidate_normals
from keepsight.engine.identify.gallery.enrolment import add_names, enroll
from keepsight.engine.identify.gallery.gallery import Gallery
from keepsight.engine.identify.gallery.normalising import MARGIN, align, fit_template
from keepsight.engine.identify.gallery.search import ABSENT, DIRECTIONS, Index, Tree
from keepsight.engine.identify.maps import standard_crop
from support.lookalikes import DAMAGE, crop, named_crops

SAMPLE = Path(__file__).parents[2] / "samples" / "robots-v1.gallery"
ENROLLED = range(14)


@pytest.fixture(scope="module")
def gallery():
    return enroll(named_crops(ENROLLED, range(4)))


def share_answered(gallery, robots, answer="robot {}", exact=False):
    return np.mean(
        [gallery.match(crop(r, shot), exact=exact)[0] == answer.format(r) for r in robots for shot in (7, 8)]
    )


@pytest.mark.parametrize("exact", [False, True])
def test_new_photos_get_their_names_and_strangers_none(gallery, exact):
    assert gallery.fitted
    assert share_answered(gallery, ENROLLED, exact=exact) >= 0.95
    assert share_answered(gallery, range(50, 65), "unknown", exact) >= 0.75


def test_the_tree_alternates_and_shortens_the_list(gallery):
    parents = gallery.fitted.tree.parents
    assert (parents == -1).sum() > 1 and (parents >= 0).any()
    assert len(gallery.scores(crop(1, 7))) < len(gallery.scores(crop(1, 7), exact=True)) == len(ENROLLED)


def test_a_name_is_added_under_the_same_distance(gallery):
    assert gallery.match(crop(50, 7))[0] == "unknown"
    larger = add_names(gallery, named_crops([50, 1], [0, 5]))
    assert larger.fitted is gallery.fitted
    assert larger.match(crop(50, 7))[0] == "robot 50"
    assert len(larger.names) == len(gallery.names) + 3  # one of the four photos was there already


@pytest.mark.parametrize(("names", "shots"), [(1, 1), (1, 3), (2, 1), (4, 2)])
def test_a_small_gallery_works_by_patches(names, shots):
    small = enroll(named_crops(range(names), range(shots)))
    assert small.fitted is None
    assert share_answered(small, range(names)) == 1
    assert share_answered(small, range(50, 56), "unknown") >= 0.75


def test_a_gallery_is_fitted_once_it_has_grown_enough():
    assert add_names(enroll(named_crops(range(9), range(2))), named_crops([9], range(2))).fitted


@pytest.mark.filterwarnings("error")
def test_blank_photos_do_no_harm(tmp_path):
    blanks = [(f"blank {shade // 2}", np.full((8, 8), shade, np.uint8)) for shade in range(20)]
    enroll(blanks).save(tmp_path / "blanks")
    assert 0 <= Gallery.load(tmp_path / "blanks").match(crop(1, 0))[1] <= 1


@pytest.mark.parametrize(
    ("names", "message"), [([], "nothing"), (["Unknown"], "stranger"), (["x" * 201], "characters")]
)
def test_what_cannot_be_enrolled_is_refused(names, message):
    with pytest.raises(KeepsightError, match=message):
        enroll((name, crop(1, 0)) for name in names)


def test_too_many_photos_are_refused(monkeypatch):
    monkeypatch.setattr(enrolment, "MOST_PHOTOS", 3)
    with pytest.raises(KeepsightError, match="at most 3 photos"):
        enroll(named_crops(range(2), range(2)))


def test_alignment_undoes_a_shift():
    image = standard_crop(crop(1, 0))
    template = fit_template(image[None])
    middle = np.s_[MARGIN:-MARGIN, MARGIN:-MARGIN]
    assert np.array_equal(align(np.roll(image, (4, -3), (0, 1)), template)[middle], image[middle])


def test_a_discriminant_parts_names_and_not_the_photos_of_one():
    """The thesis's figure 5.2: the points spread most along y, but within their names."""
    random = np.random.default_rng(0)
    names = np.arange(8).repeat(2)
    points = np.column_stack([names % 2 * 2.0, np.tile([-2.0, 2.0], 8)]) + random.normal(0, 0.1, (16, 2))
    assert any(abs(normal[0]) > 0.98 for normal in candidate_normals(points, names, np.ones((16, 16))))


@pytest.mark.parametrize("axis", [0, 1])
def test_a_discriminant_attends_to_the_pairs_still_misjudged(axis):
    names = np.arange(4).repeat(3)
    corners = np.column_stack([names % 2, names // 2])
    points = corners + np.random.default_rng(0).normal(0, 0.05, corners.shape)
    other = corners[:, 1 - axis]
    misjudged = np.where(other[:, None] == other, 1.0, 0.01)  # the other axis has been split already
    assert abs(candidate_normals(points, names, misjudged)[0][axis]) > 0.98


def test_the_search_kernels_equal_their_reference():
    random = np.random.default_rng(0)
    points, queries, normals = (random.normal(size=(count, DIRECTIONS)).astype(np.float32) for count in (90, 20, 12))
    numbers = random.permutation(np.arange(90) % 21)
    parents, branches = np.array([-1] * 6 + [0, 0, 1, 6, 6, 9]), random.integers(0, 2, 12)
    tree = Tree(parents, branches, normals, *random.random((2, 12), np.float32))

    def codes(some):
        found = (some @ normals.T > tree.thresholds).astype(int)
        for node in np.flatnonzero(parents >= 0):
            found[found[:, parents[node]] != branches[node], node] = ABSENT
        return found

    def by_name(values, reduce):
        return np.column_stack([reduce(values[:, numbers == name], axis=1) for name in range(21)])

    index = Index(points, numbers, tree)
    continuous = by_name(cdist(queries, points, "cityblock"), np.min)
    hamming = by_name((codes(queries)[:, None] != codes(points)) @ tree.weights, np.mean)
    listed = hamming <= np.sort(hamming)[:, [index.listed - 1]]
    assert np.array_equal(tree.codes(queries), codes(queries))
    assert index.distances(queries, exact=True) == pytest.approx(continuous, rel=1e-5)
    assert index.distances(queries, exact=False) == pytest.approx(np.where(listed, continuous, np.inf), rel=1e-5)


def test_a_saved_gallery_gives_the_same_scores(gallery, tmp_path):
    gallery.save(tmp_path / "robots")
    assert Gallery.load(tmp_path / "robots").scores(crop(1, 7)) == pytest.approx(gallery.scores(crop(1, 7)))


def test_the_sample_of_version_1_still_works():
    assert share_answered(Gallery.load(SAMPLE), range(10)) >= 0.8


@pytest.mark.parametrize("damage", DAMAGE)
def test_inconsistent_arrays_are_refused(damage, tmp_path):
    header, arrays = read_archive(SAMPLE, "gallery", 1)
    for name in set(arrays) - ({"crops"} if damage in ("huge", "impossible") else set()):  # any pixels will do
        write_archive(tmp_path / "bad", "gallery", 1, header, arrays | {name: DAMAGE[damage](arrays[name])})
        with pytest.raises(KeepsightError, match="damaged"):
            Gallery.load(tmp_path / "bad")


@pytest.mark.parametrize("names", [None, [], "x" * 20, [1] * 20, ["a"] * 19])
def test_inconsistent_names_are_refused(names, tmp_path):
    header, arrays = read_archive(SAMPLE, "gallery", 1)
    write_archive(tmp_path / "bad", "gallery", 1, header | {"names": names}, arrays)
    with pytest.raises(KeepsightError, match="damaged"):
        Gallery.load(tmp_path / "bad")
