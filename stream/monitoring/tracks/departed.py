"""The places of objects that have gone. One that is back, or was never away, is known by its looks."""

import math
from collections.abc import Iterable, Sequence

from keepsight.engine import Detection
from keepsight.engine.boxes import iou
from keepsight.engine.looks.comparing import CLEAR

from .place import Place
from .track import SAME_PLACE, SETTLED, Frame, Track

_MOST_PLACES = 4  # of one source


class Departed:
    def __init__(self) -> None:
        self.tracks: list[Track] = []
        self._judged = -math.inf

    def add(self, tracks: Iterable[Track]) -> None:
        self.tracks = [*self.tracks, *(track for track in tracks if track.place and track.challenged == math.inf)][
            -_MOST_PLACES:
        ]

    def returning(self, present: Sequence[Track], frame: Frame) -> list[Track]:
        """Return a new track for each that is back. One that the detector has found again inherits its looks."""
        if not frame.picture or frame.now - self._judged < SETTLED:
            return []
        self._judged, back = frame.now, []
        for track in list(self.tracks):
            assert track.place
            own = (one for one in present if one.label == track.label)
            heir = next((one for one in own if iou(one.box(frame.now), track.place.box) > SAME_PLACE), None)
            if heir and heir.rests and heir.place and heir.sure:
                for look in track.place.looks:
                    heir.place.keep(look)
                self.tracks.remove(track)
            elif not heir and track.sure and track.place.judge(frame.picture, frame.now).odds > 2 * CLEAR:
                back.append(self.revive(track, track.place, frame.now))
        return back

    def revive(self, track: Track, place: Place, now: float) -> Track:
        self.tracks.remove(track)
        return Track(Detection(track.label, track.score, place.box), now, place)
