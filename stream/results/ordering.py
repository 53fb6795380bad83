"""Putting a source's answers back in order."""

from ..wire.link import Searched, SourceMessage


class Reorder:
    """Holds a message until capture says that none before it is still to come.

    Each message says so afresh, so this works from any point in the sequence, as after a restart.
    """

    def __init__(self) -> None:
        self._held: dict[int, SourceMessage] = {}
        self._last_searched = -1

    def add(self, message: SourceMessage) -> list[SourceMessage]:
        """Return the messages that are now due, in order."""
        if isinstance(message, Searched):
            if message.serial == self._last_searched:
                return []  # a still that was sent again, in case a crash had lost it
            self._last_searched = message.serial
        self._held[message.serial] = message
        return [self._held.pop(number) for number in sorted(self._held) if number < message.settled]
