"""The pipeline: sources, workers, tracking and subscribers."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ._client.subscription import Event, Subscription, subscribe

__all__ = ["Event", "Subscription", "subscribe"]


def __getattr__(name: str) -> Any:
    """Load the client on first use, since commands that only read files pass through this package too."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from ._client import subscription

    return getattr(subscription, name)
