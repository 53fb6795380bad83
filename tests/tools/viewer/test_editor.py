import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from keepsight.engine import KeepsightError, Model, update_model
from keepsight.tools.viewer.teaching.editor import Change, ModelEditor
from support.pipeline import wait_until


def forget_all(current):
    return Change("Forgot everything", lambda model, progress: Model.empty())


@pytest.fixture
def path(tmp_path, demo_model):
    return shutil.copy(demo_model, tmp_path / "things.keepsight")


@pytest.fixture
def published():
    return []


@pytest.fixture
def editor(path, published):
    return ModelEditor(path, lambda model: published.append(len(model.labels)))


def test_a_change_is_saved_published_and_can_be_undone_once(editor, path, published):
    saved = editor.change(forget_all)
    assert (Model.load(path).labels, editor.undoable.message) == ((), "Forgot everything")
    assert editor.undo(saved.id).message == "Undone: Forgot everything"
    assert len(Model.load(path).labels) == 4
    assert published == [0, 4]
    with pytest.raises(KeepsightError, match="nothing was undone"):
        editor.undo(saved.id)


def test_a_failed_change_leaves_no_trace(editor, path, published):
    before = path.read_bytes()
    with pytest.raises(KeepsightError, match="giraffe"):
        editor.change(lambda current: Change("Removed", lambda model, progress: model.remove("giraffe")))
    assert (path.read_bytes(), published, editor.undoable, editor.progress) == (before, [], None, None)


def test_a_model_that_cannot_be_saved_is_not_published(tmp_path, published):
    (tmp_path / "file").touch()
    editor = ModelEditor(tmp_path / "file" / "things.keepsight", lambda *change: published.append(change))
    with pytest.raises(KeepsightError, match=r"things\.keepsight"):
        editor.change(forget_all)
    assert published == []


def test_what_another_program_wrote_is_not_undone(editor, path, demo_model):
    saved = editor.change(forget_all)
    Model.load(demo_model).save(path)
    with pytest.raises(KeepsightError, match="nothing was undone"):
        editor.undo(saved.id)
    assert len(editor.current().labels) == 4


def test_a_change_waits_for_another_programs_and_builds_on_it(editor, path):
    found = []
    change = Change("Looked", lambda model, progress: found.append(model.labels) or model)
    editor.current()
    with ThreadPoolExecutor(1) as page:

        def empty(_):
            page.submit(editor.change, lambda current: change)
            wait_until(lambda: editor.progress)
            return Model.empty()

        update_model(path, empty)
    assert found == [()]
