"""What a monitor knows about a view that should outlast a restart, and what the user can correct in it."""

from typing import NamedTuple

import numpy as np

from keepsight.engine import Detection, KeepsightError
from keepsight.engine.boxes import Box
from keepsight.engine.looks.look import Look
from keepsight.engine.names import id_of

from .monitor import Monitor
from .settings import Polygon
from .tracks.bystanders import Witness
from .tracks.place import Place
from .tracks.track import Track


class Known(NamedTuple):
    """An object, by its id, at the place where it last rested."""

    object: str
    track: int
    score: float
    box: Box
    has_gone: bool
    looks: list[Look]


class Recollection(NamedTuple):
    size: tuple[int, int]
    known: list[Known]
    witnesses: dict[str, Witness]
    anchor: np.ndarray | None
    anchor_shift: complex
    shifts: dict[Polygon, complex]


def recollect(monitor: Monitor) -> Recollection | None:
    """Return None before the first frame."""
    tracking, nudges, objects = monitor.tracking, monitor.nudges, monitor.assignment.names.objects
    known = [
        Known(id_of(objects, track.label), track.number, track.score, track.place.box, has_gone, track.place.looks)
        for has_gone, tracks in ((False, tracking.tracks), (True, tracking.departed.tracks))
        for track in tracks
        if track.place and track.sure and (track.rests or has_gone)
    ]
    witnesses = {id_of(objects, label): witness for label, witness in tracking.bystanders.witnesses.items()}
    return monitor.size and Recollection(
        monitor.size, known, witnesses, nudges.anchor, nudges.anchor_shift, nudges.shifts
    )


def restore(monitor: Monitor, recollection: Recollection) -> None:
    """Give a monitor that has its assignment what an earlier one knew. Each object is yet to be seen."""
    tracking, nudges, objects = monitor.tracking, monitor.nudges, monitor.assignment.names.objects
    for one in recollection.known:
        if objects.get(one.object) in monitor.assignment.labels:
            track = Track(Detection(objects[one.object], one.score, one.box), tracking.now, Place(one.box, one.looks))
            track.number = one.track
            (tracking.departed.tracks if one.has_gone else tracking.tracks).append(track)
    tracking.bystanders.witnesses = {objects[id]: one for id, one in recollection.witnesses.items() if id in objects}
    nudges.anchor, nudges.anchor_shift, nudges.shifts = (
        recollection.anchor,
        recollection.anchor_shift,
        recollection.shifts,
    )
    monitor.size = recollection.size
    monitor.assign(monitor.assignment)


class Corrections:
    """The user's word on tracks, each named by its number."""

    def __init__(self, monitor: Monitor) -> None:
        self._monitor = monitor
        self._undoable: dict[int, tuple[Track, Place, list[Look]]] = {}

    def vouch(self, number: int) -> None:
        """Take it that an object which was said to have gone is at its place, and keep how that looks now."""
        monitor, departed = self._monitor, self._monitor.tracking.departed
        track = next((track for track in departed.tracks if track.number == number), None)
        if not (track and track.place):
            raise KeepsightError("where that object stood is not known, or it is back; draw a box round it to teach it")
        if not (
            monitor.picture
            and monitor.state == "online"
            and (look := monitor.picture.look(track.place.box)).pixels.any()
        ):
            raise KeepsightError(f"there is no picture from {monitor.name} now; try again when there is")
        self._undoable = {number: (track, track.place, track.place.looks)}
        track.place.keep(look)
        monitor.tracking.tracks.append(departed.revive(track, track.place, monitor.tracking.now))
        monitor.advance(0.0)

    def undo(self, number: int) -> None:
        """Take back `vouch`, with every look that has followed from it."""
        if number not in self._undoable:
            raise KeepsightError("that is no longer the last correction, so nothing was undone")
        track, place, looks = self._undoable.pop(number)
        tracking, departed = self._monitor.tracking, self._monitor.tracking.departed
        since = (other.number for other in (*tracking.tracks, *departed.tracks) if other.place is place)
        track.number = max([number, *since])  # the next alert names the last visit
        self._monitor.end_all("left", lambda other: other.place is place)
        departed.tracks = [other for other in departed.tracks if other.place is not place]
        track.place = Place(place.box, looks)
        departed.add([track])

    def reject(self, number: int) -> None:
        """End a track that is not the object, and forget its looks."""
        self._monitor.end_all("left", lambda track: track.number == number)
