"""Searches one piece of a recording: coarsely, only where the picture changed, and closely around what is found."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import cv2
import numpy as np

from keepsight.engine import Detection, Detector, KeepsightError
from keepsight.engine.compiled import Compiled
from keepsight.engine.detection import suppress
from keepsight.engine.options import SearchOptions, Thresholds
from keepsight.engine.pictures.photos import read_photo
from keepsight.engine.pictures.pixels import encode_jpeg, surroundings
from keepsight.stream.media.overlay import draw_box, label_colour
from keepsight.stream.media.video import Frame, VideoFile
from keepsight.stream.monitoring.local import LocalMonitor
from keepsight.stream.monitoring.planning.plan import STILLS_SECONDS
from keepsight.stream.monitoring.settings import MonitorSettings, Watched
from keepsight.stream.monitoring.setup import Drawn, Setup
from keepsight.stream.monitoring.tracks.track import Presence
from keepsight.stream.monitoring.tracks.visit import Visit

from ..inputs import Picture
from ..searching import Searcher, searcher_for
from .appearances import Appearance, Findings, best_apart, joined
from .pieces import Piece
from .sampling import SLACK, Sample, samples

if TYPE_CHECKING:
    from keepsight.engine.tutor.tutor import Tutor

_SUSPICIOUS = 0.7  # share of the threshold from which a sighting earns a closer look
_FAINT = 0.2  # share of the threshold from which a sighting may be a candidate
_SURE = 0.95  # score from which a sighting is no look-alike
_SHORTEST_ABSENCE = 2.0  # seconds; an object that is hidden for less has not left
_THUMBNAIL_SIDE = 320  # pixels


@dataclass(frozen=True)
class Question:
    """What to look for, and how. `step` is the seconds between the first looks; no `labels` means all."""

    options: SearchOptions
    thresholds: Thresholds
    step: float
    labels: tuple[str, ...]
    candidates: int
    tutor: "Tutor | None" = field(default=None, repr=False)

    @property
    def longest_absence(self) -> float:
        return max(self.step, _SHORTEST_ABSENCE) * SLACK


class _Detectors(threading.local):
    """Each thread's detector, kept from piece to piece."""

    made_for: tuple[bytes, Question] | None = None
    detector: Searcher

    def monitor(self, model: bytes, question: Question) -> LocalMonitor:
        if self.made_for != (model, question):
            floor = question.thresholds.lowest * (_FAINT if question.candidates else _SUSPICIOUS)
            self.model = Compiled.from_bytes(model)
            self.detector = searcher_for(self.model, replace(question.options, min_score=floor), question.tutor)
            self.made_for = model, question
        general, own = question.thresholds.general, dict(question.thresholds.own)
        watched = Watched(objects=question.labels or None, min_score=general, thresholds=own)
        setup = Setup(
            MonitorSettings(sources={"file": watched}), Drawn(), {label: label for label in self.model.labels}
        )
        return LocalMonitor(
            setup, self.detector if isinstance(self.detector, Detector) else self.detector.detect, unhurried=True
        )


_detectors = _Detectors()


def search_piece(model: bytes, question: Question, piece: Piece, stop: threading.Event | None = None) -> Findings:
    """Search with a compiled model's bytes. Arguments and result pickle, so this can run on another machine."""
    return _Scan(question, _detectors.monitor(model, question)).search(piece, stop)


def carried_on(model: bytes, question: Question, pieces: Sequence[Piece], parts: Sequence[Findings]) -> list[Findings]:
    """Search again the pieces of one file for which it matters what came before them.

    Each was searched on its own, so it knew neither the looks of an object that rests there unseen by the detector, as
    by night, nor what had stood beside an object.
    """
    parts, scan, scanned = list(parts), None, -1
    surely_seen: dict[str, int] = {}  # by label, the last piece in which it was
    for number, (piece, part) in enumerate(zip(pieces, parts, strict=True)):
        at_once = {seen.label for seen in part.appearances if seen.start <= piece.start + question.longest_absence}
        needed = [surely_seen[one.label] for one in part.appearances if one.score < _SURE and one.label in surely_seen]
        if number and not at_once.intersection(part.resting).issuperset(parts[number - 1].resting):
            needed.append(number - 1)
        if needed and not part.problem:
            if scan is None or scanned < max(needed):
                scan = _Scan(question, _detectors.monitor(model, question))
                scan.search(pieces[max(needed)])
            parts[number], scanned = scan.search(piece), number
        surely_seen |= {seen.label: number for seen in part.appearances if seen.score >= _SURE}
    return parts


class _Scan:
    def __init__(self, question: Question, state: LocalMonitor) -> None:
        self._question = question
        self._state = state
        self._times: list[float] = []
        self._clear: list[Appearance] = []
        self._faint: list[Appearance] = []

    def search(self, piece: Piece, stop: threading.Event | None = None) -> Findings:
        """Search a piece, with what is known from those that this has searched before."""
        self._times, self._clear, self._faint = [], [], []
        if piece.stills:
            return self._search_stills(piece, stop)
        try:
            with VideoFile(piece.path, warn=False) as video:
                for sample in samples(video, piece, self._question.step):
                    if stop is not None and stop.is_set():
                        return Findings(key=piece.key, problem="interrupted")
                    self._take(sample)
                return self._findings(piece, video.damage)
        except KeepsightError as error:
            return Findings(key=piece.key, problem=str(error))

    def _search_stills(self, piece: Piece, stop: threading.Event | None) -> Findings:
        damage = None
        for number, still in enumerate(piece.stills):
            if stop is not None and stop.is_set():
                return Findings(key=piece.key, problem="interrupted")
            try:
                picture = Picture(number, still.time, read_photo(still.path), 0.0)
            except KeepsightError as error:
                damage = f"holds a picture that cannot be read ({error})"
                continue
            self._state.update(picture.image, still.time, alone=still.lasts > STILLS_SECONDS)
            self._note(picture, self._state)
        return self._findings(piece, damage)

    def _take(self, sample: Sample) -> None:
        """Search a sample and, if an object has come or gone since the last, the frames between."""
        before, after = self._state, self._state.fork()
        if sample.frame:
            after.update(sample.frame.image, sample.frame.time)
        if self._signs(before) != (self._signs(after) if sample.frame else set()):
            for frame in sample.between():
                before.update(frame.image, frame.time)
                self._note(frame, before)
        if sample.frame:
            self._note(sample.frame, after)
        self._state = after
        self._times.append(sample.time)

    def _findings(self, piece: Piece, damage: str | None) -> Findings:
        question = self._question
        return Findings(
            key=piece.key,
            appearances=self._clear,
            faint=best_apart(self._faint, self._clear, question.longest_absence, question.candidates),
            seconds=np.ptp(self._times or [0]),
            longest_gap=np.diff(self._times).max(initial=0),
            damage=damage,
            resting=[
                track.label
                for track in self._state.monitor.visits
                if track.rests and track.presence is not Presence.MISSING
            ],
        )

    def _best(self, state: LocalMonitor) -> list[Detection]:
        """Return each label's best detection. One that the monitor knows for a bystander does not count."""
        admit, candidates = self._question.thresholds.admit, state.monitor.tracking.candidates
        found = [one for one in suppress(state.monitor.hypotheses) if one in candidates or not admit(one)]
        return list({one.label: one for one in reversed(found)}.values())

    def _in_view(self, state: LocalMonitor) -> list[Visit]:
        return [visit for visit in state.monitor.shown() if visit.track.presence is Presence.THERE]

    def _signs(self, state: LocalMonitor) -> set[tuple[str, bool]]:
        """Return the labels that may be in view, each with whether it surely is."""
        admit = self._question.thresholds.admit
        signs = {found.label: admit(found) for found in self._best(state) if admit(found, _SUSPICIOUS)}
        return set((signs | {visit.track.label: True for visit in self._in_view(state)}).items())

    def _note(self, frame: Frame | Picture, state: LocalMonitor) -> None:
        for visit in self._in_view(state):  # it lasts through all that its track has lasted through
            stay = _sighting(frame, Detection(visit.track.label, 0, visit.box)).model_copy(
                update={"start": visit.first_seen}
            )
            self._clear = joined([*self._clear, stay], self._question.longest_absence)
        for found in self._best(state):
            if self._question.thresholds.admit(found):
                self._clear = joined([*self._clear, _sighting(frame, found)], self._question.longest_absence)
            elif self._question.candidates:
                self._faint = joined([*self._faint, _sighting(frame, found)], self._question.longest_absence)


def _sighting(frame: Frame | Picture, found: Detection) -> Appearance:
    picture, left, top = surroundings(frame.image, found.box)
    scale = min(_THUMBNAIL_SIDE / max(picture.shape[:2]), 1)
    picture = cv2.resize(picture, [max(round(side * scale), 1) for side in picture.shape[1::-1]])
    draw_box(picture, ((np.array(found.box) - (left, top, 0, 0)) * scale).tolist(), "", label_colour(found.label))
    return Appearance(
        label=found.label,
        start=frame.time,
        end=frame.time,
        score=found.score,
        best_time=frame.time,
        box=found.box,
        thumbnail=encode_jpeg(picture),
    )
