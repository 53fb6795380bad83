"""What a webhook, a phone service and an MQTT broker have in common."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from http import HTTPStatus

from keepsight.stream.records import Record

PICTURE_SECONDS = 2.0
"""How long a picture may take to be written after its event."""

_COME_BACK_LATER = HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.TOO_MANY_REQUESTS


@dataclass(frozen=True)
class Failure:
    """Why an event did not arrive."""

    reason: str
    """In words that cannot hold the address."""
    status: int | None = None
    """Of the HTTP answer, if there was one."""

    @classmethod
    def answered(cls, status: int) -> "Failure":
        return cls(f"it answered {status}", status)

    @property
    def is_refusal(self) -> bool:
        """Whether the same message would only be refused again."""
        status = self.status
        return status is not None and status < HTTPStatus.INTERNAL_SERVER_ERROR and status not in _COME_BACK_LATER


class Destination(ABC):
    """Makes one try at a time. Whether and when to try again is the courier's to decide."""

    name: str
    """For the log and the status. It holds nothing secret."""
    kind: str
    """The table of the settings that it comes from."""
    wants_pictures = False
    retries = 0
    """Further tries for an event that is no alert, and on which the receiver fails with status 500."""
    longest_pause = 60.0
    """Seconds between two tries."""

    @abstractmethod
    def send(self, event: Record, jpeg: bytes) -> Failure | None:
        """Return None once the event has arrived. `jpeg` may be empty."""

    def may_mind_picture(self, failure: Failure) -> bool:
        """Tell whether the same message might arrive without its picture."""
        return False

    def close(self) -> None:  # noqa: B027
        """Let go of what `send` has opened. It is called in the same thread."""

    def keep(self) -> None:  # noqa: B027
        """Do, in a thread of its own and until `leave` is called, whatever it needs besides events."""

    def leave(self) -> None:  # noqa: B027
        """Take note that no more events will come."""
