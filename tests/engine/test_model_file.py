import contextlib
import pickle
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from keepsight.engine import Detector, KeepsightError, Model
from keepsight.engine.files.archive import pack, read_archive
from keepsight.tools.demo import scene

SAMPLES = Path(__file__).parents[1] / "samples"
SAMPLE = SAMPLES / "robot-v2.keepsight"
HEADER, ARRAYS = read_archive(SAMPLE, "model", 2)
SEEDED = settings(derandomize=True, max_examples=60, deadline=None)


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("files") / "model.keepsight"


def opens_or_is_refused(path, data):
    """Return whether the file opened. If it did, a search with it must survive."""
    path.write_bytes(data)
    try:
        detector = Detector.load(path, min_score=0)
    except KeepsightError as error:
        assert str(path) in str(error)
        return False
    with np.errstate(all="ignore"):
        assert all(0 <= found.score <= 1 for found in detector.detect(scene.image_at(0)[40:220, 20:200]))
    return True


def test_version_1_opens_whole_and_is_saved_in_the_present_version(path, caplog):
    header, arrays = read_archive(SAMPLES / "robot-v1.keepsight", "model", 1)
    Model.load(SAMPLES / "robot-v1.keepsight").save(path)
    assert "--refit" in caplog.text
    caplog.clear()
    model = Model.load(path)
    assert not caplog.text and model.rotation == header["rotation"]
    for group, (view,) in (("views", model.views), ("negatives", model.negatives)):
        assert (view.label, list(view.box)) == (header[group][0]["label"], header[group][0]["box"])
        np.testing.assert_array_equal(np.dstack([view.image, view.mask]), arrays[f"{group}/0"])
    (clutter,) = model._material.clutter
    assert (clutter.jpeg, list(map(list, clutter.holes))) == (
        arrays["clutter/0"].tobytes(),
        header["clutter"][0]["holes"],
    )
    assert [found.label for found in Detector(model).detect(scene.image_at(0))] == ["robot"]


@pytest.mark.parametrize("recipe", [HEADER["recipe"], -1])
def test_version_2_opens_whole_whichever_features_it_was_compiled_for(path, recipe):
    path.write_bytes(SAMPLE.read_bytes() if recipe > 0 else pack("model", 2, HEADER | {"recipe": recipe}, ARRAYS))
    model = Model.load(path)
    assert (model.labels, len(model.views), len(model.negatives), len(model._material.clutter)) == (("robot",), 1, 1, 1)
    assert [found.label for found in Detector(model).detect(scene.image_at(0))] == ["robot"]


def test_an_objects_id_is_its_label_in_version_2_and_is_stored_in_version_3():
    assert Model.load(SAMPLE)._objects == {"robot": "robot"}
    model = Model.load(SAMPLES / "robot-v3.keepsight")
    assert (model._objects, len(model.views), len(model.negatives)) == ({"robot": "droid"}, 1, 1)
    assert [found.label for found in Detector(model).detect(scene.image_at(0))] == ["droid"]


def test_saving_and_loading_changes_nothing(model, demo_model, path):
    model.save(path)
    assert path.read_bytes() == demo_model.read_bytes()


def test_a_newer_format_asks_for_an_upgrade(path):
    path.write_bytes(pack("model", 4, HEADER, ARRAYS))
    with pytest.raises(KeepsightError, match="upgrade"):
        Model.load(path)


@pytest.mark.parametrize("data", [b"", b"PK", pickle.dumps({}), SAMPLE.read_bytes()[:-9]], ids=range(4))
def test_other_files_are_refused(path, data):
    assert not opens_or_is_refused(path, data)


@SEEDED
@given(st.floats(0, 1, exclude_max=True), st.binary(min_size=1, max_size=8))
def test_damaged_bytes(path, where, noise):
    data = bytearray(SAMPLE.read_bytes())
    at = int(where * len(data))
    data[at : at + len(noise)] = noise
    opens_or_is_refused(path, data)


@pytest.mark.parametrize("name", [name for name in ARRAYS if not name.startswith("grey.")])
def test_damaged_arrays(path, name):
    array = ARRAYS[name]
    assert not opens_or_is_refused(path, pack("model", 2, HEADER, {**ARRAYS, name: array.ravel()[:0]}, False))
    for value in (0, -1, 255, 999_999, 2**31 - 1, np.nan):
        with np.errstate(all="ignore"), contextlib.suppress(OverflowError):
            filled = np.full(array.shape, value).astype(array.dtype)
        opens_or_is_refused(path, pack("model", 2, HEADER, {**ARRAYS, name: filled}, False))


@SEEDED
@given(
    st.sampled_from(["rotation", "views", "negatives", "clutter", "basis", "entries", "names"]),
    st.recursive(
        st.none() | st.floats() | st.integers() | st.text(max_size=3),
        lambda inner: (
            st.lists(inner, max_size=4)
            | st.dictionaries(st.sampled_from(["label", "box", "holes", "picture", "learned"]), inner)
        ),
    ),
)
def test_a_damaged_header(path, key, value):
    opens_or_is_refused(path, pack("model", 3, HEADER | {"names": [], key: value}, ARRAYS, False))
