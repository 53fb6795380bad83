"""Which pictures and clips capture should make of one source, and their paths in the data folder."""

import math
from dataclasses import dataclass
from datetime import datetime, timedelta

from keepsight.engine.boxes import Box, size_of

from ..monitoring.monitor import Monitor
from ..monitoring.sight import COVERED, SMEARED, TURNED
from ..monitoring.tracks.track import Presence
from ..monitoring.tracks.visit import Visit
from ..records import Message, Record, is_unix_time
from ..store.layout import CLIP_SUFFIX, LAST_SUFFIX, SNAPSHOT_SUFFIX, rule_stem, track_stem, zone_stem
from ..wire.link import LONGEST_CLIP_SECONDS, AlertPicture, Clip, HoldFrame, SaveHeldFrame, Searched, Snapshot

_HOLD_SECONDS = 0.5  # all of a source's held frames are renewed together, so that capture holds only one
_SAVE_SECONDS = 60.0  # so that a killed pipeline leaves a recent picture
_GOOD_SECONDS = 5.0
_UNSEEN_SECONDS = 1.0
_LAST_SNAPSHOT = LAST_SUFFIX + SNAPSHOT_SUFFIX
_EDGE = 0.05  # of the object's size
_SIZE_WORTH = 0.1  # in score, for each doubling
_CUT_OFF_COST = 0.3
_BETTER_SNAPSHOT = 0.02


@dataclass
class _HeldFrame:
    held: float = -math.inf
    saved: float = -math.inf
    unsaved: bool = False


@dataclass
class _Filmed:
    visit: Visit
    first_clock: float
    last_clock: float
    snapshot_worth: float = -math.inf


class Media:
    """Nobody knows which frame is the last to show an object until later, so capture holds on to a recent one."""

    def __init__(self, monitor: Monitor, pictures: bool, clips: bool) -> None:
        self._monitor = monitor
        self._source = monitor.name
        self._pictures = pictures
        self._clips = clips
        self._clock = 0.0
        self._good = -math.inf, 0.0  # the clock and time of the last picture that plainly showed the view
        self._filmed: dict[int, _Filmed] = {}
        self._held: dict[str, _HeldFrame] = {}  # by path
        self._messages: list[Message] = []

    def take_messages(self) -> list[Message]:
        messages, self._messages = self._messages, []
        return messages

    def follow(self, searched: Searched) -> None:
        """Look at a frame that the monitor has just taken in."""
        self._clock, visits = searched.clock, self._monitor.visits.values()
        for visit in visits:
            if visit.number not in self._filmed:
                self._filmed[visit.number] = _Filmed(visit, searched.clock, searched.clock)
                self._clip(track_stem(self._source, visit.number), searched.clock)
            if visit.track.presence is Presence.THERE:
                self._filmed[visit.number].last_clock = searched.clock
            has_none = self._filmed[visit.number].snapshot_worth == -math.inf  # it may be known by its looks alone
            if self._pictures and (has_none or visit.track.seen == self._monitor.tracking.now):
                self._offer_snapshot(self._filmed[visit.number], searched)
        if self._pictures and self._monitor.sight.is_plain and searched.clock - self._good[0] >= _GOOD_SECONDS:
            self._good = searched.clock, searched.time
            self._messages.append(HoldFrame(source=self._source, frame=searched.frame, path=self._last_good()))
        if self._pictures:
            self._hold(
                {visit.number: visit for visit in visits if visit.track.presence is Presence.THERE}, searched.frame
            )

    def paths(self, event: Record) -> Record:
        """Return the fields that name the pictures and the clip of a track's event."""
        stem = track_stem(self._source, event["track"])
        paths: Record = {"snapshot": stem + SNAPSHOT_SUFFIX} if self._pictures else {}
        if self._pictures and "zone_seconds" in event:
            zones = {zone: self._last_in(zone, event["track"]) for zone in event["zone_seconds"]}
            paths |= {"last_snapshot": stem + _LAST_SNAPSHOT} | ({"zone_snapshots": zones} if zones else {})
        return paths | ({"clip": stem + CLIP_SUFFIX} if self._clips else {})

    def illustrate(self, event: Record) -> Record:
        """Return an event with the paths of its pictures and clips, which capture is then to make."""
        if "score" in event:
            event = event | self.paths(event)
        if event["type"] == "end":
            return event | self._end(event)
        return event | self._picture_of(event) if event["type"] == "alert" and self._pictures else event

    def save_all(self) -> None:
        for path in list(self._held):
            self._save(path)

    def _offer_snapshot(self, filmed: _Filmed, searched: Searched) -> None:
        """A better snapshot is surer, larger, or no longer cut off by an edge."""
        x, y, across, down = box = filmed.visit.box
        cut_off = min(x, y, searched.width - x - across, searched.height - y - down) < _EDGE * size_of(box)
        worth = filmed.visit.track.detection.score + _SIZE_WORTH * math.log2(size_of(box)) - _CUT_OFF_COST * cut_off
        if worth > filmed.snapshot_worth + _BETTER_SNAPSHOT:
            filmed.snapshot_worth, stem = worth, track_stem(self._source, filmed.visit.number)
            self._messages.append(Snapshot(source=self._source, frame=searched.frame, box=box, stem=stem))

    def _hold(self, in_view: dict[int, Visit], frame: int) -> None:
        """Renew the last pictures of these visits, of their zones, and of the `absent` rules that would miss them."""
        judge, now = self._monitor.judge, self._monitor.tracking.now
        seen: dict[str, Box] = {}
        for number, visit in in_view.items():
            zones = (self._last_in(zone, number) for zone in visit.zones)
            seen |= dict.fromkeys([track_stem(self._source, number) + _LAST_SNAPSHOT, *zones], visit.box)
        for id, rule in judge.rules.items():
            for one in judge.subjects(id, self._monitor.sightings):
                if rule.when == "absent" and one.fields["track"] in in_view:
                    seen[self._last_seen_by(id)] = one.fields["box"]
        for path, box in seen.items():
            picture = self._held.setdefault(path, _HeldFrame())
            if picture.held < now // _HOLD_SECONDS * _HOLD_SECONDS:
                picture.held, picture.unsaved = now, True
                self._messages.append(HoldFrame(source=self._source, frame=frame, box=box, path=path))
        for path, picture in self._held.items():
            if picture.unsaved and (now - picture.saved >= _SAVE_SECONDS or now - picture.held >= _UNSEEN_SECONDS):
                picture.saved, picture.unsaved = now, False
                self._messages.append(SaveHeldFrame(path=path))

    def _end(self, event: Record) -> Record:
        """A visit that outlasts its clip gets another, of the object's leaving."""
        filmed, stem = self._filmed.pop(event["track"], None), track_stem(self._source, event["track"])
        if not filmed:  # the user vouched for it and took that back, between two frames
            return {}
        for path in event.get("last_snapshot", ""), *event.get("zone_snapshots", {}).values():
            self._save(path)
        left = event["reason"] == "left"
        clock = self._clock - filmed.visit.track.missing if left else filmed.last_clock
        self._clip(stem, clock, closing=True)
        if not (self._clips and left and clock - filmed.first_clock > LONGEST_CLIP_SECONDS):
            return {}
        for closing in False, True:
            self._clip(stem + LAST_SUFFIX, clock, closing)
        return {"last_clip": stem + LAST_SUFFIX + CLIP_SUFFIX}

    def _picture_of(self, alert: Record) -> Record:
        judge, areas, names = self._monitor.judge, self._monitor.areas, self._monitor.assignment.names
        rule = judge.rules[alert["rule"]]
        path = f"{rule_stem(self._source, alert['rule'])}-{alert['time']:.3f}-{alert.get('track', 0)}{SNAPSHOT_SUFFIX}"
        if rule.when == "blind":
            return self._picture_of_blindness(path)
        outlines = names.by_name("zone", self._source, {rule.zone: areas.zones[rule.zone]} if rule.zone else {})
        if "line" in alert:
            outlines |= names.by_name("line", self._source, {alert["line"]: areas.lines[alert["line"]]})
        earlier = None
        if "last_seen" in alert:
            earlier = self._last_seen_by(alert["rule"]), f"Last seen {_moment(alert['last_seen'])}"
            self._save(earlier[0])
        counted = [one.fields["box"] for one in judge.subjects(alert["rule"], self._monitor.sightings)]
        picture = AlertPicture(
            source=self._source,
            frame=alert["frame"],
            path=path,
            label="" if rule.when == "absent" else names.objects[rule.object or ""],
            boxes=[alert["box"]] if "box" in alert else counted,
            outlines=outlines,
            caption=f"Now {_moment(alert['time'])}" if earlier else _moment(alert["time"]),
            earlier=earlier,
        )
        self._messages.append(picture)
        return {"snapshot": path}

    def _picture_of_blindness(self, path: str) -> Record:
        """The last picture that there is, and if that is the fault, the last good one beside it."""
        if not (last := self._monitor.last):
            return {}
        earlier = None
        if self._monitor.sight.cause in (COVERED, SMEARED, TURNED) and self._good[0] > -math.inf:
            earlier = self._last_good(), f"Last good picture {_moment(self._good[1])}"
            self._messages.append(SaveHeldFrame(path=earlier[0]))
        caption = f"Last picture {_moment(last.time)}"
        self._messages.append(
            AlertPicture(source=self._source, frame=last.frame, path=path, caption=caption, earlier=earlier)
        )
        return {"snapshot": path}

    def _last_good(self) -> str:
        return track_stem(self._source, 0) + _LAST_SNAPSHOT  # no track has this number

    def _clip(self, stem: str, clock: float, closing: bool = False) -> None:
        if self._clips:
            self._messages.append(Clip(source=self._source, stem=stem, clock=clock, closing=closing))

    def _last_in(self, zone: str, track: int) -> str:
        return zone_stem(self._source, track, zone) + _LAST_SNAPSHOT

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
