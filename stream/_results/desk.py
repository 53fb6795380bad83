"""Answering requests."""

import sqlite3
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial

import zmq

from keepsight.engine._errors import KeepsightError

from .._logs import Trouble
from .._parcel import Parcel
from .._service import Plan
from .._settings import Areas
from .._store.database import open_for_reading
from .._store.drawn import drawn_file, save_drawn
from .._store.layout import read_media
from .._store.reading import select_events
from .._wire import requests
from .._wire.codec import Cargo, Malformed, Record, receive, send, unpack
from .._wire.endpoints import beside
from .._wire.link import Order
from .._wire.sockets import LARGEST_CARGO, Doorkeeper, bind, connect, notice_dead_peers, open_socket
from .chronicle import Chronicle
from .watch import Watch

_CLERK_ENDPOINT = "inproc://clerk"
_MOST_ERRANDS = 100
_QUEUE = 16  # replies that may wait for one client
_INSIDE = b"inside"


class Desk:
    """Anyone who may subscribe may ask questions. Commands are taken only on the private socket.

    Whatever may be slow is done elsewhere, so that no request delays a record: pictures by capture, and reading
    the store by a clerk's thread. Their replies come back through sockets, with the route that they are to take.
    """

    def __init__(
        self,
        plan: Plan,
        doorkeeper: Doorkeeper,
        chronicle: Chronicle,
        status: Callable[[], Record],
        supervise: Callable[[requests.Supervise], object],
    ) -> None:
        self.malformed = Trouble()
        self.counts: Counter[str] = Counter()
        self._plan = plan
        self._chronicle = chronicle
        self._status = status
        self._supervise = supervise
        self._inside, self._outside = open_socket(zmq.ROUTER, LARGEST_CARGO), open_socket(zmq.ROUTER)
        self._outside.sndhwm = _QUEUE
        notice_dead_peers(self._outside)
        bind(self._inside, plan.endpoints.requests)
        self.endpoint = bind(doorkeeper.guard(self._outside), plan.settings.requests or beside(plan.settings.publish))
        self._pixels = connect(open_socket(zmq.DEALER, LARGEST_CARGO), plan.endpoints.pixels)
        self._from_clerk, self._clerks_end = open_socket(zmq.PAIR), open_socket(zmq.PAIR)
        self._from_clerk.bind(_CLERK_ENDPOINT)
        self._clerks_end.connect(_CLERK_ENDPOINT)
        self._clerk = ThreadPoolExecutor(1)
        self._errands = 0
        self.sockets = [self._inside, self._outside, self._pixels, self._from_clerk]

    def serve(self, socket: zmq.Socket) -> None:
        """Deal with one message on one of `sockets`."""
        if not (parts := receive(socket)):
            return
        if socket in (self._pixels, self._from_clerk):
            self._errands -= socket is self._from_clerk
            (self._inside if parts[0] == _INSIDE else self._outside).send_multipart(parts[1:], copy=False)
            return
        route: list[Cargo] = [_INSIDE if socket is self._inside else b"outside", parts[0], b""]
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
        self._clerk.shutdown(cancel_futures=True)
        for socket in *self.sockets, self._clerks_end:
            socket.close()

    def _answer(self, request: requests.Question | requests.Command, cargo: Cargo, route: list[Cargo]) -> Record | None:
        """Return the reply, or None if it will come later."""
        match request:
            case requests.Supervise():
                self._supervise(request)
                return self._status()
            case requests.GetState():
                return {"status": self._status, "tracks": self._tracks, "present": self._present}[request.kind]()
            case requests.GetDetail():
                return {"detail": self._watch(request.source).detail()}
            case requests.GetPicture():
                return None if send(self._pixels, request, route=route) else {"error": "capture does not answer"}
            case requests.GetEvents():
                unsaved = [event | {"stored": stored} for event, stored in self._chronicle.journal.unsaved]
                return self._delegate(partial(self._events, request, unsaved), route)
            case requests.GetMedia():
                return self._delegate(lambda: ({}, read_media(self._plan.store_folder, request.path)), route)
        self._obey(request, cargo)
        return {}

    def _obey(self, command: requests.Command, cargo: Cargo) -> None:
        match command:
            case requests.Count():
                self.counts[command.name] += command.amount
            case requests.SetModel():
                parcel = Parcel(digest=command.digest, labels=command.labels, compiled=bytes(cargo))
                if parcel.digest != self._chronicle.model["digest"]:
                    parcel.save(self._plan.model_file)
                    self._chronicle.set_model(parcel, command.renamed)
                    self._chronicle.order(Order(to="reload"))
            case requests.SetAreas():
                watch = self._watch(command.source)
                areas = Areas(
                    zones=command.zones, ignore=watch.areas.ignore if command.ignore is None else command.ignore
                )
                save_drawn(drawn_file(self._plan.settings), command.source, areas)
                watch.set_areas(areas)
                self._chronicle.pass_on(watch)
            case requests.SetIdentity():
                watch = self._watch(command.source)
                if not watch.set_identity(command.track, command.identity):
                    self._chronicle.journal.name_track(command.source, command.track, command.identity)
                self._chronicle.pass_on(watch)
            case requests.Playback():
                if self._plan.settings.sources[self._watch(command.source).name].url:
                    raise KeepsightError(f"{command.source} is a camera, which cannot be paused or wound")
                self._chronicle.order(command)

    def _watch(self, source: str) -> Watch:
        if source not in self._chronicle.watches:
            raise KeepsightError(f"there is no source {source!r}")
        return self._chronicle.watches[source]

    def _tracks(self) -> Record:
        tracks = [
            {"source": name, "identity": None} | visit.fields() | visit.stay()
            for name, watch in self._chronicle.watches.items()
            for visit in watch.visits.values()
        ]
        return {"tracks": tracks}

    def _present(self) -> Record:
        watches = self._chronicle.watches.values()
        events = [event for watch in watches for visit in watch.visits.values() for event in visit.told]
        return {"events": sorted(events, key=lambda event: event["seq"]), "seq": self._chronicle.journal.seq}

    def _delegate(self, errand: Callable[[], tuple[Record, bytes]], route: list[Cargo]) -> Record | None:
        def run() -> None:
            try:
                reply, cargo = errand()
            except (sqlite3.Error, KeepsightError) as error:
                reply, cargo = {"error": f"cannot read the store: {error}"}, b""
            send(self._clerks_end, reply, cargo, route)

        if self._errands >= _MOST_ERRANDS:
            return {"error": "the pipeline is busy; ask again"}
        self._errands += 1
        self._clerk.submit(run)
        return None

    def _events(self, request: requests.GetEvents, unsaved: list[Record]) -> tuple[Record, bytes]:
        with closing(open_for_reading(self._plan.store_folder)) as connection:
            return {"events": list(select_events(connection, request, request.limit, unsaved))}, b""
