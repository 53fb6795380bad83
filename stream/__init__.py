"""The pipeline: sources, workers, tracking and subscribers."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .client.subscription import Event, Subscription, subscribe
    from .media.overlay import draw
    from .tracker import Step, TrackedObject, Tracker

__all__ = ["Event", "Step", "Subscription", "TrackedObject", "Tracker", "draw", "subscribe"]

_HOMES = {
    "Event": ".client.subscription",
    "Step": ".tracker",
    "Subscription": ".client.subscription",
    "TrackedObject": ".tracker",
    "Tracker": ".tracker",
    "draw": ".media.overlay",
    "subscribe": ".client.subscription",
}


def __getattr__(name: str) -> Any:
    """Import a name on first use, since commands that only read files pass through this package too."""
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(_HOMES[name], __name__), name)


def __dir__() -> list[str]:
    return __all__
