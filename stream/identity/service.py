"""Following a pipeline as a subscriber: fetching crops for the recogniser, and sending back what it decides."""

import time
from contextlib import closing

import numpy as np
from threadpoolctl import threadpool_limits

from keepsight.engine import KeepsightError
from keepsight.engine.identify.gallery.enrolment import enroll
from keepsight.engine.identify.gallery.gallery import Gallery
from keepsight.engine.identify.maps import SIDE
from keepsight.engine.identify.pairwise.identifier import Identifier, general_identifier
from keepsight.engine.identify.pairwise.named_examples import NamedExamples
from keepsight.engine.pictures.photos import decode_photo, read_photo
from keepsight.engine.pictures.pixels import cut_out

from ..logs import Trouble
from ..records import Record
from ..service import Context
from ..store.layout import OBJECT_SUFFIX, track_stem
from .examples import keep_crop, list_named_photos
from .recogniser import NameScores, Recogniser, Visit
from .settings import IdentitySettings

_POLL_SECONDS = 0.2


def run_identity(settings: IdentitySettings, context: Context) -> None:
    """Identify tracks until the pipeline stops."""
    IdentityService(settings, context).run()


class IdentityService:
    """If it falls behind, capture has dropped the frames that it asks for, and it passes on to newer ones."""

    def __init__(self, settings: IdentitySettings, context: Context) -> None:
        threadpool_limits(1)
        identifier = Identifier.load(settings.model) if settings.model else general_identifier()
        self._recogniser = Recogniser(settings, identifier, _name_scores(settings, identifier))
        self._context = context
        self._trouble = Trouble()
        self._objects: dict[str, str] | None = None
        blank = identifier.describe(np.zeros((SIDE, SIDE), np.uint8))
        identifier.score(identifier.quick_probe(blank), blank)  # loads the kernels

    def run(self) -> None:
        """Return once the pipeline is stopping and its last events are taken."""
        with closing(self._context.feed("event", "detail", "status")) as feed:
            while (delivery := feed.poll(_POLL_SECONDS)) or not self._context.stopping.is_set():
                self._context.alive()
                if delivery:
                    self._take(*delivery)

    def _take(self, kind: str, record: Record) -> None:
        try:
            if kind == "status":
                if self._objects is None:
                    self._context.ready()  # the first heartbeat shows that the subscription holds
                self._objects = record["model"]["objects"]
            elif kind == "event":
                self._take_event(record)
            elif kind == "detail" and not self._context.stopping.is_set():
                self._take_frame(record)
        except (KeepsightError, OSError) as error:
            self._trouble.report(f"Identification goes on after a fault: {error}")

    def _take_event(self, event: Record) -> None:
        if event["type"] == "new":
            self._recogniser.begin(
                event, [id for id, label in (self._objects or {}).items() if label == event["label"]]
            )
        elif "track" in event and (visit := self._recogniser.visit(event["source"], event["track"])):
            visit.identity = visit.identity or event.get("identity")  # given before this process was restarted
            if event["type"] == "end":
                self._end(visit, event)

    def _take_frame(self, detail: Record) -> None:
        wanted = self._recogniser.due(detail)
        picture = self._context.control.picture(detail["source"], detail["frame"]) if wanted else None
        if picture is None or picture.frame != detail["frame"]:
            return
        for visit, detection in wanted:
            crop = cut_out(picture.image, detection["box"])
            if crop.size:
                self._announce(visit, self._recogniser.look(visit, crop, time.monotonic()))
                if data := self._context.settings.data:
                    keep_crop(data, visit.source, visit.track, len(visit.examples), crop)

    def _end(self, visit: Visit, event: Record) -> None:
        visit.last_seen = event["last_seen"]
        try:
            if not visit.examples:  # a fast replay outran this process, but the track's snapshot is kept
                path = track_stem(visit.source, visit.track) + OBJECT_SUFFIX
                if photo := self._context.control.media(path):
                    self._recogniser.look(visit, decode_photo(photo, path), time.monotonic())
        finally:
            self._announce(visit, self._recogniser.end(visit, time.monotonic()))

    def _announce(self, visit: Visit, identity: str | None) -> None:
        if identity:
            self._context.control.set_identity(visit.source, visit.track, identity)


def _name_scores(settings: IdentitySettings, identifier: Identifier) -> NameScores | None:
    """Enrolled names are compared by the trained identifier if there is one, else by their gallery's own means."""
    if settings.gallery is None:
        return None
    if settings.gallery.is_dir():
        gallery = enroll((name, read_photo(path)) for name, path in list_named_photos(settings.gallery))
    else:
        gallery = Gallery.load(settings.gallery)
    scores = NamedExamples(gallery.names, gallery.crops, identifier).scores if settings.model else gallery.scores
    scores(gallery.crops[0])  # loads the kernels
    return scores
