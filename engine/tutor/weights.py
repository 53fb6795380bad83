"""Where the network's weights come from: their publisher, the cache, or a file that the user names."""

import hashlib
import logging
import os
from contextlib import suppress
from pathlib import Path

import numpy as np
from huggingface_hub import hf_hub_download, try_to_load_from_cache
from safetensors.numpy import load

from ..errors import KeepsightError

_log = logging.getLogger(__name__)

VARIABLE = "KEEPSIGHT_TUTOR_WEIGHTS"

_REPOSITORY = "facebook/dinov2-small"
_REVISION = "ed25f3a31f01632728cabb09d1542f84ab7b0056"
_FILE = "model.safetensors"
_SHA256 = "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1"
_ADDRESS = f"https://huggingface.co/{_REPOSITORY}/resolve/{_REVISION}/{_FILE}"


def read_weights() -> dict[str, np.ndarray]:
    """Return the weights by name. They are downloaded once; after that, no connection is made."""
    path = Path(os.environ.get(VARIABLE) or _cached() or _download())
    with suppress(OSError):
        content = path.read_bytes()
        if hashlib.sha256(content).hexdigest() == _SHA256:
            return load(content)
    raise KeepsightError(f"{path} is missing or is not the tutor's weights; replace it with {_ADDRESS}")


def _cached() -> str | None:
    found = try_to_load_from_cache(_REPOSITORY, _FILE, revision=_REVISION)
    return found if isinstance(found, str) else None


def _download() -> str:
    _log.info("downloading the tutor's weights (88 MB) from huggingface.co, once")
    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)  # it would report each of its retries
    try:
        return hf_hub_download(_REPOSITORY, _FILE, revision=_REVISION, token=False)
    except Exception as error:  # the kinds depend on the hub's release and on its HTTP library
        raise KeepsightError(
            f"cannot download the tutor's weights ({type(error).__name__}); connect to the internet, or fetch "
            f"{_ADDRESS} elsewhere and name that file in {VARIABLE}"
        ) from None
