"""Posts events to a web address."""

import asyncio
import base64
from functools import cached_property
from http import HTTPStatus

import aiohttp

from keepsight.stream.records import Record

from .destination import Destination, Failure
from .settings import WebhookSettings

_KEEPALIVE_SECONDS = 1.0  # enough for a backlog; between posts no loop runs that would see a connection close


class Webhook(Destination):
    name = "the webhook"
    kind = "webhook"

    def __init__(self, settings: WebhookSettings) -> None:
        self.wants_pictures = settings.pictures
        self.retries = settings.retries
        self._settings = settings
        self._loop = asyncio.new_event_loop()

    def send(self, event: Record, jpeg: bytes) -> Failure | None:
        body = event | {"picture": base64.b64encode(jpeg).decode()} if jpeg else event
        try:
            status = self._loop.run_until_complete(self._post(body))
        except TimeoutError:
            return Failure(f"it did not answer within {self._settings.timeout:g} s")
        except (aiohttp.ClientError, ValueError) as error:
            return Failure(f"the connection failed ({type(error).__name__})")
        return None if status < HTTPStatus.MULTIPLE_CHOICES else Failure.answered(status)

    def may_mind_picture(self, failure: Failure) -> bool:
        return failure.status == HTTPStatus.REQUEST_ENTITY_TOO_LARGE

    def close(self) -> None:
        self._loop.run_until_complete(self._close_session())
        self._loop.close()

    @cached_property
    def _session(self) -> aiohttp.ClientSession:
        """It can be made only inside the loop."""
        return aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(keepalive_timeout=_KEEPALIVE_SECONDS),
            headers={name: value.get_secret_value() for name, value in self._settings.headers.items()},
            timeout=aiohttp.ClientTimeout(self._settings.timeout),
        )

    async def _close_session(self) -> None:
        await self._session.close()

    async def _post(self, body: Record) -> int:
        async with self._session.post(self._settings.url.get_secret_value(), json=body, allow_redirects=False) as reply:
            return reply.status
