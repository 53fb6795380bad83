"""The tutor: a pretrained network that finds objects where the fast detector cannot. Needs the `tutor` extra."""

import os
from importlib.util import find_spec

# The libraries read these as they are imported, which only this package's modules do. Xet, the hub's second way of
# downloading, has telemetry of its own.
os.environ.update(ORT_DISABLE_TELEMETRY="1", HF_HUB_DISABLE_TELEMETRY="1", HF_HUB_DISABLE_XET="1")

INSTALL = "pip install 'keepsight[tutor]'"


def is_installed() -> bool:
    """Tell whether this package's modules can be imported."""
    return all(find_spec(name) for name in ("huggingface_hub", "onnx", "onnxruntime", "safetensors"))
