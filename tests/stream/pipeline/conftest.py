import pytest

from support import footage
from support.pipeline import Run


@pytest.fixture(scope="session")
def walk(tmp_path_factory):
    return footage.walk(tmp_path_factory.mktemp("footage") / "walk.mp4")


@pytest.fixture(scope="session")
def still(tmp_path_factory):
    return footage.still(tmp_path_factory.mktemp("footage") / "still.mp4")


@pytest.fixture(scope="session")
def undisturbed(tmp_path_factory, demo_model, walk):
    """A finished replay of `walk` by one local worker, which every other way of replaying it must equal."""
    with Run(tmp_path_factory.mktemp("undisturbed"), demo_model, walk) as run:
        assert run.wait() == 0, run.log
        return run
