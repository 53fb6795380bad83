"""How a child process ends: in order when it is asked to stop, and at once when its supervisor has gone."""

import time

import pytest

from keepsight.stream.service import Plan, Service
from keepsight.stream.settings import PipelineSettings
from keepsight.stream.supervisor import liveness
from keepsight.stream.supervisor.child import Child
from keepsight.stream.wire.endpoints import PrivateEndpoints
from support.pipeline import PATIENCE, wait_until


@pytest.fixture
def child(request, tmp_path):
    function = getattr(request, "param", "leave_a_note_when_stopped")
    settings = PipelineSettings(model=tmp_path / "model")
    plan = Plan(settings, tmp_path, PrivateEndpoints.inside(tmp_path), token="")
    child = Child(Service("writer", f"support.services:{function}"), plan, tmp_path / "liveness")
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


@pytest.mark.parametrize("child", ["block_in_the_loop"], indirect=True)
def test_a_child_whose_loop_blocks_is_killed(child, monkeypatch):
    wait_until(lambda: child.is_ready)
    monkeypatch.setattr("keepsight.stream.supervisor.child._FROZEN_CHECKS", 2)
    assert wait_until(child.check) == "was killed by signal 9"


def test_loading_and_a_long_turn_count_as_life_but_an_endless_turn_does_not(monkeypatch):
    monkeypatch.setattr(liveness, "_MOST_BUSY_LOOKS", 5)
    life = liveness.Liveness()
    assert all(life.look() for _ in range(10))
    life.beat()  # this thread is running whenever it looks at itself
    assert [life.look() for _ in range(6)] == [True] * 5 + [False]
    life.beat()
    assert life.look()
