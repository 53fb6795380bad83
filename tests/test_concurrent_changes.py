"""Two changes to one stored file at the same time: both must last."""

import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from keepsight.engine import KeepsightError, Model, update_model
from keepsight.engine.files.locking import locked
from keepsight.engine.identify.gallery.gallery import Gallery
from keepsight.stream.monitoring.settings import Areas
from keepsight.stream.store.drawn import read_drawn, update_drawn
from support import exports
from support.pipeline import Program, wait_until

SAMPLES = Path(__file__).parent / "samples"


def waits(program):
    program.wait_for(lambda: "waiting for another change" in program.log)


def test_teaching_editing_and_a_python_program_all_change_one_model(tmp_path):
    path = shutil.copy(SAMPLES / "robot-v1.keepsight", tmp_path / "things.keepsight")
    photo = tmp_path / "juice.jpg"
    exports.save(photo, exports.whole_photo("juice", 10)[0])
    with locked(path):
        teaching = Program(tmp_path, "teach", photo, "--label", "juice", "--add", "-o", path)
        editing = Program(tmp_path, "edit", path, "--rename", "droid", "toy")
        waits(teaching), waits(editing)
        update_model(path, lambda model: model.rename("robot", "droid"))
    with teaching, editing:
        assert (teaching.wait(), editing.wait()) == (0, 0), teaching.log + editing.log
    assert Model.load(path).labels == ("juice", "toy")


def test_a_failed_change_leaves_the_file_and_frees_the_lock(tmp_path):
    Model.empty().save(path := tmp_path / "things.keepsight")
    before = path.read_bytes()
    with pytest.raises(KeepsightError, match="giraffe"):
        update_model(path, lambda model: model.remove("giraffe"))
    with pytest.raises(KeepsightError, match="cannot read the model"):
        update_model(tmp_path / "missing" / "things.keepsight", lambda model: model)
    assert path.read_bytes() == before and os.listdir(tmp_path) == [path.name]


def test_two_names_enrolled_at_once_are_both_kept(tmp_path):
    path = shutil.copy(SAMPLES / "robots-v1.gallery", tmp_path / "robots.gallery")
    before = Gallery.load(path)
    with locked(path):
        programs = []
        for name in "first", "second":
            (tmp_path / name / name).mkdir(parents=True)
            exports.save(tmp_path / name / name / "1.jpg", exports.whole_photo("robot", 10)[0])
            programs.append(Program(tmp_path, "identify", "enroll", tmp_path / name, "--add", "-o", path))
            waits(programs[-1])
    assert [program.wait() for program in programs] == [0, 0]
    assert set(Gallery.load(path).names) == {*before.names, "first", "second"}


def test_zones_saved_at_once_for_different_sources_are_all_kept(tmp_path):
    def save(source):
        update_drawn(path, lambda drawn: drawn.model_copy(update={"sources": drawn.sources | {source: Areas()}}))

    path, sources = tmp_path / "zones.json", {f"camera-{number}" for number in range(24)}
    with ThreadPoolExecutor(8) as pipelines:
        list(pipelines.map(save, sources))
    assert set(read_drawn(path).sources) == sources


def test_a_lock_is_held_until_the_outermost_block_ends(tmp_path, caplog):
    caplog.set_level("INFO")
    with ThreadPoolExecutor(1) as other, locked(path := tmp_path / "things.keepsight"):
        Model.empty().save(path)
        saving = other.submit(Model.empty().save, path)
        wait_until(lambda: "waiting for another change" in caplog.text, 30)
        assert not saving.done()
    assert saving.result() is None and os.listdir(tmp_path) == [path.name]


def test_a_link_in_the_place_of_the_lock_is_refused(tmp_path):
    with locked(path := tmp_path / "things.keepsight"):
        (lock_file,) = tmp_path.iterdir()
    lock_file.symlink_to(tmp_path / "other")
    with pytest.raises(KeepsightError, match="cannot write"):
        Model.empty().save(path)
    assert os.listdir(tmp_path) == [lock_file.name]
