"""Which pictures and clips capture should make of one source, and their paths in the data folder."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from keepsight.engine.boxes import Box

from ..monitoring.tracks.visit import Visit
from ..settings import Areas, Rule
from ..store.layout import CLIP_SUFFIX, LAST_SUFFIX, SNAPSHOT_SUFFIX, rule_stem, track_stem, zone_stem
from ..wire.codec import Message, Record, is_unix_time
from ..wire.link import LONGEST_CLIP_SECONDS, AlertPicture, Clip, HoldFrame, SaveHeldFrame, Searched, Snapshot

_HOLD_SECONDS = 0.5  # all of a source's held frames are renewed together, so that capture holds only one
_SAVE_SECONDS = 60.0  # so that a killed pipeline leaves a recent picture
_UNSEEN_SECONDS = 1.0
_LAST_SNAPSHOT = LAST_SUFFIX + SNAPSHOT_SUFFIX


@dataclass
class _HeldFrame:
    held: float = -math.inf
    saved: float = -math.inf
    unsaved: bool = False


class Media:
    """Nobody knows which frame is the last to show an object until later, so capture holds on to a recent one."""

    def __init__(self, source: str, pictures: bool, clips: bool) -> None:
        self._source = source
        self._pictures = pictures
        self._clips = clips
        self._held: dict[str, _HeldFrame] = {}  # by path
        self._messages: list[Message] = []

    def take_messages(self) -> list[Message]:
        messages, self._messages = self._messages, []
        return messages

    def begin(self, visit: Visit, searched: Searched) -> None:
        stem = track_stem(self._source, visit.number)
        if self._pictures:
            visit.media["snapshot"] = stem + SNAPSHOT_SUFFIX
            visit.last_media["last_snapshot"] = stem + _LAST_SNAPSHOT
        if self._clips:
            visit.media["clip"] = stem + CLIP_SUFFIX
            self._messages.append(Clip(source=self._source, stem=stem, clock=searched.clock))

    def offer_snapshot(self, visit: Visit, score: float, searched: Searched) -> None:
        if self._pictures and visit.looks_better(score, searched.width, searched.height):
            stem = track_stem(self._source, visit.number)
            self._messages.append(Snapshot(source=self._source, frame=searched.frame, box=visit.box, stem=stem))

    def hold(self, visits: Sequence[Visit], rules: Mapping[str, Box], frame: int, now: float) -> None:
        """Take in the visits that a frame shows, and the boxes of the objects that `absent` rules would miss."""
        if not self._pictures:
            return
        seen: dict[str, Box] = {}
        for visit in visits:
            zones = {zone: zone_stem(self._source, visit.number, zone) + _LAST_SNAPSHOT for zone in visit.zones}
            visit.zone_snapshots |= zones
            seen |= dict.fromkeys([visit.last_media["last_snapshot"], *zones.values()], visit.box)
        for path, box in (seen | {self._last_seen_by(name): box for name, box in rules.items()}).items():
            picture = self._held.setdefault(path, _HeldFrame())
            if picture.held < now // _HOLD_SECONDS * _HOLD_SECONDS:
                picture.held, picture.unsaved = now, True
                self._messages.append(HoldFrame(source=self._source, frame=frame, box=box, path=path))
        for path, picture in self._held.items():
            if picture.unsaved and (now - picture.saved >= _SAVE_SECONDS or now - picture.held >= _UNSEEN_SECONDS):
                picture.saved, picture.unsaved = now, False
                self._messages.append(SaveHeldFrame(path=path))

    def end(self, visit: Visit, left_at: float | None) -> None:
        """`left_at` is the clock at which the object left, if it did. A visit that outlasts its clip gets another."""
        if self._pictures:
            for path in visit.last_media["last_snapshot"], *visit.zone_snapshots.values():
                self._save(path)
        if not self._clips:
            return
        stem = track_stem(self._source, visit.number)
        self._messages.append(Clip(source=self._source, stem=stem, clock=left_at or visit.last_clock, closing=True))
        if left_at is not None and left_at - visit.first_clock > LONGEST_CLIP_SECONDS:
            stem += LAST_SUFFIX
            visit.last_media["last_clip"] = stem + CLIP_SUFFIX
            self._messages += [
                Clip(source=self._source, stem=stem, clock=left_at, closing=end) for end in (False, True)
            ]

    def save_all(self) -> None:
        for path in list(self._held):
            self._save(path)

    def illustrate(self, alert: Record, rule: Rule, boxes: list[Box], areas: Areas) -> Record:
        """Return the field that names an alert's picture. `boxes` are those of all the objects that its rule counts."""
        if not self._pictures:
            return {}
        path = f"{rule_stem(self._source, alert['rule'])}-{alert['time']:.3f}-{alert.get('track', 0)}{SNAPSHOT_SUFFIX}"
        outlines = {rule.zone: areas.zones[rule.zone]} if rule.zone else {}
        if "line" in alert:
            outlines[alert["line"]] = areas.lines[alert["line"]]
        earlier = None
        if "last_seen" in alert:
            earlier = self._last_seen_by(alert["rule"]), f"Last seen {_moment(alert['last_seen'])}"
            self._save(earlier[0])
        picture = AlertPicture(
            source=self._source,
            frame=alert["frame"],
            path=path,
            label="" if rule.when == "absent" else rule.object,
            boxes=[alert["box"]] if "box" in alert else boxes,
            outlines=outlines,
            caption=f"Now {_moment(alert['time'])}" if earlier else _moment(alert["time"]),
            earlier=earlier,
        )
        self._messages.append(picture)
        return {"snapshot": path}

    def _last_seen_by(self, rule: str) -> str:
        return rule_stem(self._source, rule) + _LAST_SNAPSHOT

    def _save(self, path: str) -> None:
        if self._held.pop(path, _HeldFrame()).unsaved:
            self._messages.append(SaveHeldFrame(path=path))


def _moment(time: float) -> str:
    """A time of day names its zone, since the picture may be read in another."""
    if is_unix_time(time):
        return f"{datetime.fromtimestamp(time).astimezone():%Y-%m-%d %H:%M:%S %Z}"
    return str(timedelta(seconds=int(time)))
