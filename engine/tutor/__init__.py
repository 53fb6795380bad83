"""The tutor: a pretrained network that finds objects where the fast detector cannot. Needs the `tutor` extra."""

from importlib.util import find_spec

INSTALL = "pip install 'keepsight[tutor]'"


def is_installed() -> bool:
    """Tell whether this package's modules can be imported."""
    return all(find_spec(name) for name in ("huggingface_hub", "onnx", "onnxruntime", "safetensors"))
