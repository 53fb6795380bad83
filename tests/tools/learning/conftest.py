import hashlib
import shutil

import pytest

from keepsight.engine import View, teach, tutor
from support import filming, turning


@pytest.fixture(scope="session")
def one_box(demo_model):
    """A model that knows the can from the front alone. The other model comes first, for the kernels."""
    return teach([View(turning.can(0), "can", turning.BOX)])


@pytest.fixture(scope="session")
def originals(tmp_path_factory, one_box):
    folder = tmp_path_factory.mktemp("learning")
    one_box.save(folder / "can.keepsight")
    filming.write_video(folder / "turning.mp4", (turning.can(degrees) for degrees in range(-20, 200, 3)))
    return folder


@pytest.fixture
def folder(originals, tmp_path):
    """Holds `can.keepsight`, and `turning.mp4`, in which the can turns its back."""
    return shutil.copytree(originals, tmp_path, dirs_exist_ok=True)


@pytest.fixture(scope="session")
def network():
    """The real network, whose weights are downloaded on first use.

    The tutor studies the same pictures in every test, so each is described only once.
    """
    if not tutor.is_installed():
        pytest.skip("needs the tutor extra")
    from keepsight.engine.tutor.network import Network

    describe, described = Network.describe, {}

    def describe_once(network, picture):
        key = picture.shape, hashlib.sha256(picture.tobytes()).digest()
        if key not in described:
            described[key] = describe(network, picture)
        return tuple(tokens.copy() for tokens in described[key])

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Network, "describe", describe_once)
        yield Network()
