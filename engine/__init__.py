"""Arrays in, detections out: teaching, the model file and the search.

Names are imported on first use, so that a process that only passes detections along never loads the compiler.
"""

import importlib
from typing import TYPE_CHECKING, Any

from .detection import Detection
from .errors import KeepsightError

if TYPE_CHECKING:
    from .conversion import to_arrays
    from .detector import Detector
    from .model import Model, teach
    from .pictures.view import View
    from .updating import update_model

__all__ = ["Detection", "Detector", "KeepsightError", "Model", "View", "teach", "to_arrays", "update_model"]

_HOMES = {
    "Detector": ".detector",
    "Model": ".model",
    "View": ".pictures.view",
    "teach": ".model",
    "to_arrays": ".conversion",
    "update_model": ".updating",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(_HOMES[name], __name__), name)


def __dir__() -> list[str]:
    return __all__
