"""Answering requests."""

import sqlite3
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial

import zmq

from keepsight.engine import KeepsightError

from ..logs import Trouble
from ..monitoring.editing import with_area, with_rule
from ..packed_model import PackedModel
from ..records import Record
from ..service import Plan
from ..store.database import open_for_reading
from ..store.layout import read_media
from ..store.reading import select_events
from ..store.reports import report
from ..store.visits import History, as_open
from ..wire import requests
from ..wire.codec import Malformed, Payload, receive, send, unpack
from ..wire.endpoints import beside
from ..wire.link import Instruction
from ..wire.sockets import LARGEST_PAYLOAD, Authenticator, bind, connect, notice_dead_peers, open_socket
from .emitter import Emitter
from .source import MonitoredSource

_STORE_ENDPOINT = "inproc://store-replies"
_MOST_PENDING_READS = 100  # in one lane
_THREADS = 4  # of one lane
_QUEUE = 16  # replies that may wait for one client
_INSIDE = b"inside"


class _Lane:
    """The threads that read the store for one kind of request, from inside the pipeline or from outside."""

    def __init__(self) -> None:
        self.threads = ThreadPoolExecutor(_THREADS)
        self.room = threading.Semaphore(_MOST_PENDING_READS)


class RequestServer:
    """Anyone who may subscribe may ask questions. Commands are taken only on the private socket.

    Whatever may be slow is done elsewhere, so that no request delays a record: pictures by capture, and reading
    the store in lanes, so that no report delays an event or a picture. Their replies come back through sockets, with
    the route that they are to take.
    """

    def __init__(
        self,
        plan: Plan,
        authenticator: Authenticator,
        emitter: Emitter,
        status: Callable[[], Record],
        supervise: Callable[[requests.Supervise], object],
    ) -> None:
        self.malformed = Trouble()
        self.counts: Counter[str] = Counter()
        self.destinations: list[Record] = []
        self._plan = plan
        self._emitter = emitter
        self._status = status
        self._supervise = supervise
        self._inside, self._outside = open_socket(zmq.ROUTER, LARGEST_PAYLOAD), open_socket(zmq.ROUTER)
        self._outside.sndhwm = _QUEUE
        notice_dead_peers(self._outside)
        bind(self._inside, plan.endpoints.requests)
        self.endpoint = bind(
            authenticator.guard(self._outside), plan.settings.requests or beside(plan.settings.publish)
        )
        self._pixels = connect(open_socket(zmq.DEALER, LARGEST_PAYLOAD), plan.endpoints.pixels)
        self._store_replies, self._store_readers_end = open_socket(zmq.PAIR), open_socket(zmq.PAIR)
        self._store_replies.bind(_STORE_ENDPOINT)
        self._store_readers_end.connect(_STORE_ENDPOINT)
        self._replying = threading.Lock()
        self._lanes: defaultdict[tuple[str, bool], _Lane] = defaultdict(_Lane)
        self.sockets = [self._inside, self._outside, self._pixels, self._store_replies]

    def serve(self, socket: zmq.Socket) -> None:
        """Deal with one message on one of `sockets`."""
        if not (parts := receive(socket)):
            return
        if socket in (self._pixels, self._store_replies):
            (self._inside if parts[0] == _INSIDE else self._outside).send_multipart(parts[1:], copy=False)
            return
        route: list[Payload] = [_INSIDE if socket is self._inside else b"outside", parts[0], b""]
        try:
            kinds = requests.Question | requests.Command if socket is self._inside else requests.Question
            reply = self._answer(*unpack(parts[2:], kinds), route)
        except Malformed as error:
            self.malformed.report(f"Dropped a malformed request: {error}")
            reply = {"error": f"malformed request, or a command from outside the pipeline: {error}"}
        except KeepsightError as error:
            reply = {"error": str(error)}
        except OSError as error:
            reply = {"error": f"cannot save the change: {error.strerror}"}
        if reply is not None:
            send(socket, reply, route=route[1:])

    def close(self) -> None:
        for lane in self._lanes.values():
            lane.threads.shutdown(cancel_futures=True)
        for socket in *self.sockets, self._store_readers_end:
            socket.close()

    def _answer(
        self, request: requests.Question | requests.Command, payload: Payload, route: list[Payload]
    ) -> Record | None:
        """Return the reply, or None if it will come later."""
        match request:
            case requests.Supervise():
                self._supervise(request)
                return self._status()
            case requests.GetState():
                states = {
                    "status": self._status,
                    "tracks": self._tracks,
                    "present": self._present,
                    "rules": self._rules,
                }
                return states[request.kind]()
            case requests.GetDetail():
                return {"detail": self._source(request.source).detail()}
            case requests.GetPicture():
                return None if send(self._pixels, request, route=route) else {"error": "capture does not answer"}
            case requests.GetEvents() | requests.GetVisits() | requests.GetReport() | requests.GetNames():
                unsaved = [event | {"stored": stored} for event, stored in self._emitter.journal.unsaved]
                endings = [ending for source in self._emitter.sources.values() for ending in source.endings()]
                open_tracks = [as_open(ending, time.time()) for ending in endings]
                return self._delegate(request.kind, partial(self._read_store, request, open_tracks, unsaved), route)
            case requests.GetMedia():
                return self._delegate(
                    request.kind, lambda: ({}, read_media(self._plan.store_folder, request.path)), route
                )
            case requests.Count():
                self.counts[request.name] += request.amount
            case requests.SetDestinations():
                self.destinations = request.destinations
            case requests.SetModel():
                self._set_model(request, payload)
            case requests.SetArea():
                nudges = self._source(request.source).monitor.nudges
                before, after = (
                    area and area.model_copy(update={"points": nudges.as_drawn(area.points)})
                    for area in (request.before, request.after)
                )
                self._emitter.change_drawn(lambda setup: with_area(setup, request.source, before, after))
            case requests.SetRule():
                self._emitter.change_drawn(lambda setup: with_rule(setup, request.before, request.after))
            case requests.SetIdentity():
                source = self._source(request.source)
                if not source.monitor.set_identity(request.track, request.identity):
                    self._emitter.journal.name_track(request.source, request.track, request.identity)
                self._emitter.emit_output(source)
            case requests.Correct():
                source = self._source(request.source)
                getattr(source.corrections, request.action)(request.track)
                self._emitter.save_looks(at_once=True)
                self._emitter.emit_output(source)
            case requests.Playback():
                if self._plan.settings.sources[self._source(request.source).name].url:
                    raise KeepsightError(f"{request.source} is a camera, which cannot be paused or wound")
                self._emitter.to_capture(request)
        return {}

    def _set_model(self, command: requests.SetModel, payload: Payload) -> None:
        packed = PackedModel(digest=command.digest, objects=command.objects, compiled=bytes(payload))
        if packed.describe() != self._emitter.model:
            packed.save(self._plan.model_file)
            self._emitter.set_model(packed)
            self._emitter.to_capture(Instruction(to="reload"))

    def _source(self, source: str) -> MonitoredSource:
        if source not in self._emitter.sources:
            raise KeepsightError(f"there is no source {source!r}")
        return self._emitter.sources[source]

    def _tracks(self) -> Record:
        visits = (
            (source, visit) for source in self._emitter.sources.values() for visit in source.monitor.visits.values()
        )
        return {"tracks": [{"identity": None} | source.described(visit, visit.stay()) for source, visit in visits]}

    def _rules(self) -> Record:
        setup = self._emitter.setup
        states = {name: source.monitor.judge.describe() for name, source in self._emitter.sources.items()}
        rules = [
            {
                "name": name,
                "rule": setup.shown(id).model_dump(),
                "fixed": name in self._plan.settings.rules,
                "active": {source: own[name]["active"] for source, own in states.items() if name in own},
                "problem": setup.problems.get(id),
            }
            for name, id in sorted((setup.names.rules[id], id) for id in setup.rules)
        ]
        return {"rules": rules}

    def _present(self) -> Record:
        sources = self._emitter.sources.values()
        named = self._emitter.setup.names.named
        events = [named(event) for source in sources for own in source.published.values() for event in own]
        return {"events": sorted(events, key=lambda event: event["seq"]), "seq": self._emitter.journal.seq}

    def _delegate(self, kind: str, read: Callable[[], tuple[Record, bytes]], route: list[Payload]) -> Record | None:
        lane = self._lanes[kind, route[0] == _INSIDE]

        def run() -> None:
            try:
                reply, payload = read()
            except sqlite3.Error as error:
                reply, payload = {"error": f"cannot read the store: {error}"}, b""
            except KeepsightError as error:
                reply, payload = {"error": str(error)}, b""
            finally:
                lane.room.release()
            with self._replying:
                send(self._store_readers_end, reply, payload, route)

        if not lane.room.acquire(blocking=False):
            return {"error": "the pipeline is busy; ask again"}
        lane.threads.submit(run)
        return None

    def _read_store(
        self, request: requests.HistoryQuestion, open_tracks: list[Record], unsaved: list[Record]
    ) -> tuple[Record, bytes]:
        with closing(open_for_reading(self._plan.store_folder)) as connection:
            connection.execute("BEGIN")  # so that all its queries see the store at one moment
            names = self._emitter.setup.names
            if isinstance(request, requests.GetEvents):
                return {"events": list(select_events(connection, names, request, request.limit, unsaved))}, b""
            history = History(connection, names, open_tracks, unsaved)
            match request:
                case requests.GetVisits():
                    return {"visits": history.latest(request, request.limit, request.older_than)}, b""
                case requests.GetNames():
                    return {"names": history.choices()}, b""
                case requests.GetReport():
                    return {"rows": report(history, request)}, b""
