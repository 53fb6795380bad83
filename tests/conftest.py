import fcntl
import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from keepsight.engine import Detector, teach
from keepsight.tools.demo import scene

settings.register_profile("untimed", deadline=None, suppress_health_check=[HealthCheck.too_slow])
settings.load_profile("untimed")


def pytest_collection_modifyitems(items):
    """The first test process gets these. It compiles the portable kernels while another compiles the usual ones.

    The docs' examples take turns, so they must all fall to one process, or others would wait for them.
    """
    first = {"test_portability.py": -2, "test_docs.py": -1}
    items.sort(key=lambda item: first.get(item.path.name, 0))


@pytest.fixture(scope="session", autouse=True)
def data_home(tmp_path_factory):
    """Live runs keep their history under this, and not in the real home. Each `Program` has one of its own."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_DATA_HOME", str(tmp_path_factory.mktemp("data-home")))
        yield


@pytest.fixture(scope="session")
def demo_model(request, tmp_path_factory):
    """The path of a model of the demo scene's four objects. Tests that change it work on a copy."""
    if taught := os.environ.get("DEMO_MODEL"):  # .ci/arm cannot afford to teach
        return Path(taught)
    folder = tmp_path_factory.getbasetemp()
    path = (folder.parent if hasattr(request.config, "workerinput") else folder) / "demo.keepsight"
    with open(path.with_suffix(".turn"), "w") as turn:
        fcntl.flock(turn, fcntl.LOCK_EX)  # the first test process teaches it, and compiles the kernels, for all
        if not path.exists():
            model = teach(scene.teaching_views())
            Detector(model).detect(scene.image_at(0))
            model.save(path)
    return path
