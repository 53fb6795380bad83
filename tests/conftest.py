import fcntl
import os
from pathlib import Path

import pytest

from keepsight.engine import teach
from keepsight.tools.demo import scene


def pytest_collection_modifyitems(items):
    """The docs' examples take turns. Put first, they all fall to one test process, and no other waits for them."""
    items.sort(key=lambda item: item.path.name != "test_docs.py")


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
            teach(scene.teaching_views()).save(path)
    return path
