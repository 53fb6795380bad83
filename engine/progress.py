"""How long work tells how far it is."""

from collections.abc import Callable

Progress = Callable[[str, float], None]
"""Is told the name of a stage and the share of it that is done."""


def unreported(stage: str, share: float) -> None:
    """The `Progress` of work that nobody watches."""
