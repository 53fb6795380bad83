"""The loop of the delivery process, which runs a courier for each destination."""

from collections import Counter
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import closing, suppress

from keepsight.engine import KeepsightError
from keepsight.stream.logs import log
from keepsight.stream.records import Record
from keepsight.stream.service import Context
from keepsight.stream.store.bookmarks import Bookmarks

from .backlog import Backlog
from .courier import Courier
from .destination import Destination
from .settings import Address, MqttSettings, NotifySettings, WebhookSettings

_POLL_SECONDS = 0.1
_FAREWELL_SECONDS = 2.5  # of the five that a service has to stop in
_LEAVING_SECONDS = 2.0


def run_delivery(addresses: Sequence[Address], context: Context) -> None:
    backlog = Backlog(context)
    bookmarks = Bookmarks(context.plan.store_folder, {one.key: one.types for one in addresses}, context.first_seq)
    couriers = [Courier(_open(one, context, backlog), one.key, one.types, backlog, bookmarks) for one in addresses]
    threads = ThreadPoolExecutor(2 * len(couriers))
    rounds = [threads.submit(courier.run) for courier in couriers]
    upkeep = [threads.submit(courier.destination.keep) for courier in couriers]
    _follow(context, couriers, [*rounds, *upkeep])
    for courier in couriers:
        courier.finish()
    wait(rounds, _FAREWELL_SECONDS)
    bookmarks.save()
    for courier, serving in zip(couriers, rounds, strict=True):
        courier.destination.leave()
        if not serving.done():
            fate = "They wait for the next start" if context.settings.data else "With --data they would be kept"
            log.warning("Stopping with events not delivered to %s. %s", courier.destination.name, fate)
    wait(upkeep, _LEAVING_SECONDS)


def _open(address: Address, context: Context, backlog: Backlog) -> Destination:
    """Only the libraries that are needed are loaded."""
    match address.settings:
        case MqttSettings():
            from .mqtt import Mqtt

            return Mqtt(address.settings, context, backlog)
        case WebhookSettings():
            from .webhook import Webhook

            return Webhook(address.settings)
        case NotifySettings():
            from .notify import Recipient

            return Recipient(address.number, address.settings.urls[address.number - 1].get_secret_value())


def _follow(context: Context, couriers: list[Courier], threads: list[Future[None]]) -> None:
    """Wake the couriers for each event, and keep the status true, until the pipeline stops."""
    counted: Counter[str] = Counter()
    with closing(context.feed("event", "status")) as feed:
        context.ready()
        while not context.stopping.is_set():
            context.alive()
            for thread in threads:
                if thread.done():
                    thread.result()  # a fault ends the process, which is then started again
            if delivery := feed.poll(_POLL_SECONDS):
                kind, record = delivery
                for courier in couriers:
                    courier.hear(record["seq"], record.get("type"))
                if kind == "status":
                    with suppress(KeepsightError):  # the next heartbeat brings another chance
                        _report(context, couriers, record, counted)


def _report(context: Context, couriers: list[Courier], status: Record, counted: Counter[str]) -> None:
    if (destinations := [courier.describe(status["seq"]) for courier in couriers]) != status["destinations"]:
        context.control.set_destinations(destinations)
    failures: Counter[str] = Counter()
    for courier in couriers:
        failures[f"{courier.destination.kind}_errors"] += courier.failures.count
    for name, amount in (failures - counted).items():
        context.control.count(name, amount)
        counted[name] += amount
