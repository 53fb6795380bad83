"""Posts each event to a web address, in order, with a bounded queue and bounded retries."""

import asyncio
import base64
from http import HTTPStatus

import aiohttp

from keepsight.stream.logs import log
from keepsight.stream.records import Record
from keepsight.stream.service import Context

from .bridge import Bridge
from .settings import WebhookSettings

MOST_QUEUED = 1000

_FIRST_PAUSE_SECONDS = 0.5  # doubled at each retry
_LONGEST_PAUSE_SECONDS = 30.0
_FAREWELL_SECONDS = 2.5
_PASSING_REFUSALS = (HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.TOO_MANY_REQUESTS)


def run_webhook(settings: WebhookSettings, context: Context) -> None:
    """Be the webhook bridge of a pipeline."""
    asyncio.run(_Webhook(settings, Bridge("webhook", context)).run())


class _Webhook:
    def __init__(self, settings: WebhookSettings, bridge: Bridge) -> None:
        self._settings = settings
        self._bridge = bridge
        self._queue: asyncio.Queue[Record] = asyncio.Queue(MOST_QUEUED)

    async def run(self) -> None:
        deliveries = self._bridge.deliveries("event")
        async with asyncio.TaskGroup() as tasks:
            posting = tasks.create_task(self._post_all())
            while (delivery := await asyncio.to_thread(next, deliveries, False)) is not False:
                if isinstance(delivery, tuple) and delivery[1]["type"] in self._settings.types:
                    self._enqueue(delivery[1])
            try:
                await asyncio.wait_for(self._queue.join(), _FAREWELL_SECONDS)
            except TimeoutError:
                log.warning("Stopping with %d events not delivered to the webhook", self._queue.qsize() + 1)
            posting.cancel()

    def _enqueue(self, event: Record) -> None:
        if self._queue.full():
            self._bridge.fail(f"The webhook is too far behind; dropped event {self._queue.get_nowait()['seq']}")
            self._queue.task_done()
        self._queue.put_nowait(event)

    async def _post_all(self) -> None:
        headers = {name: value.get_secret_value() for name, value in self._settings.headers.items()}
        timeout = aiohttp.ClientTimeout(self._settings.timeout)
        async with aiohttp.ClientSession(headers=headers, timeout=timeout) as session:
            while True:
                event = await self._queue.get()
                problem = await self._post(session, await self._illustrated(event))
                self._bridge.mark_done(event["seq"])
                if problem:
                    self._bridge.fail(f"The webhook did not take event {event['seq']}: {problem}")
                self._queue.task_done()

    async def _illustrated(self, event: Record) -> Record:
        """An event whose picture is missing goes without it."""
        if not self._settings.pictures or "snapshot" not in event:
            return event
        jpeg = await asyncio.to_thread(self._bridge.picture, event["snapshot"])
        return event | {"picture": base64.b64encode(jpeg).decode()} if jpeg else event

    async def _post(self, session: aiohttp.ClientSession, event: Record) -> str | None:
        """Return what went wrong at the last try, in words that cannot hold the address, or None."""
        url = self._settings.url.get_secret_value()
        for attempt in range(self._settings.retries + 1):
            if attempt:
                await asyncio.sleep(min(_FIRST_PAUSE_SECONDS * 2 ** (attempt - 1), _LONGEST_PAUSE_SECONDS))
            try:
                async with session.post(url, json=event, allow_redirects=False) as response:
                    status = response.status
            except (aiohttp.ClientError, TimeoutError, ValueError) as error:
                problem = type(error).__name__
                continue
            if status < HTTPStatus.MULTIPLE_CHOICES:
                return None
            problem = f"it answered {status}"
            if status < HTTPStatus.INTERNAL_SERVER_ERROR and status not in _PASSING_REFUSALS:
                break
        return problem
