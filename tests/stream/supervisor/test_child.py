"""How a child process ends: in order when it is asked to stop, and at once when its supervisor has gone."""

import time

import pytest

from keepsight.stream.service import Plan, Service
from keepsight.stream.settings import PipelineSettings
from keepsight.stream.supervisor.child import Child
from keepsight.stream.wire.endpoints import PrivateEndpoints
from support.pipeline import PATIENCE


@pytest.fixture
def child(tmp_path):
    settings = PipelineSettings(model=tmp_path / "model")
    plan = Plan(settings, tmp_path, PrivateEndpoints.inside(tmp_path), token="")
    child = Child(Service("writer", "support.services:leave_a_note_when_stopped"), plan, tmp_path / "liveness")
    child.start()
    yield child
    child.join()


def test_a_child_asked_to_stop_finishes_its_work_even_if_it_was_still_starting(child, tmp_path):
    assert child.join(time.monotonic() + PATIENCE)
    assert (tmp_path / "note").exists()


def test_a_child_whose_supervisor_has_gone_begins_no_orderly_stop(child, tmp_path):
    child._process.stdin.close()
    assert child._process.wait(PATIENCE) == 1
    assert not (tmp_path / "note").exists()
