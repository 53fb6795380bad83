"""Arrays in, detections out."""

from ._detection import Detection
from ._errors import KeepsightError

__all__ = ["Detection", "KeepsightError"]
