import os
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace

from keepsight.engine import Model
from keepsight.tools.learning.live import _Sampler
from support.cli import keepsight
from support.pipeline import Run


def niceness(pid):
    with suppress(OSError):  # a thread may end meanwhile
        return max(os.getpriority(os.PRIO_PROCESS, int(thread.name)) for thread in Path(f"/proc/{pid}/task").iterdir())


def test_run_learns_from_a_live_source_at_the_lowest_priority(folder):
    """That process may get no time on a busy machine, so the test does its work for it."""
    model = folder / "can.keepsight"
    with Run(folder, model, folder / "turning.mp4", "--realtime", "--loop", "--learn", "--no-tutor") as run:
        run.wait_for(lambda: any(niceness(pid) == 19 for pid in run.pids("learning")))
        sampler = _Sampler(False, SimpleNamespace(settings=SimpleNamespace(model=model), control=run.control))
        run.wait_for(lambda: sampler._learn_for(5) and any(view.learned for view in Model.load(model)._material.views))
        assert run.stop() == 0


def test_no_tutor_alone_is_a_mistake(folder):
    assert "add --learn" in keepsight("run", folder / "can.keepsight", folder / "turning.mp4", "--no-tutor").complaint
