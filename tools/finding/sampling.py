"""Which frames to look at. Decoding is most of the cost, and a keyframe needs no other frame decoded."""

import itertools
import math
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import NamedTuple

from keepsight.stream.media.video import Frame, Group, VideoFile

from .pieces import Piece

SLACK = 1.1  # a keyframe this much later than the step still serves: at 29.97 fps, 60 frames are over 2 s
_FINE_STEP = 0.2  # seconds between the frames of a closer look
_MOST_KEPT = 25  # decoded frames that wait for a closer look
_ROUNDING = 1e-3  # seconds


class Sample(NamedTuple):
    """A frame to search, or None at the end of the file, with its time.

    `between` gives the frames for a closer look since the sample before. It must be used before the next is taken.
    """

    time: float
    frame: Frame | None
    between: Callable[[], Iterable[Frame]]


def samples(video: VideoFile, piece: Piece, step: float) -> Iterator[Sample]:
    """Yield frames at most `step` seconds apart: keyframes while they come that often, and then any."""
    groups = itertools.dropwhile(lambda group: not _opens(group, piece.start), video.groups(piece.start))
    passed: list[Group] = []  # from the last sample on
    for group in groups:
        closes = _opens(group, piece.stop)
        if closes and not passed:
            return  # the piece lies inside a group of the piece before
        reach = group.times[-1] + 1 / video.rate
        if passed and not closes and not group.overflows and reach - passed[0].times[0] <= step * SLACK:
            passed.append(group)
            continue
        if (keyframe := video.keyframe(group)) is not None:
            yield Sample(keyframe.time, keyframe, partial(_closer, video, passed))
        if closes:
            return
        if keyframe is None or reach - group.times[0] > step * SLACK or group.overflows:
            yield from _decoding_all(video, itertools.chain([group], groups), piece.stop, step)
            return
        passed = [group]
    if passed:
        yield Sample(passed[-1].times[-1], None, partial(_closer, video, passed))


def _opens(group: Group, time: float) -> bool:
    return group.stands_alone and group.times[0] >= time


def _closer(video: VideoFile, groups: list[Group]) -> Iterator[Frame]:
    due = groups[0].times[0] + _FINE_STEP if groups else math.inf
    for frame in video.decode(groups):
        if frame.time >= due - _ROUNDING or frame.time >= groups[-1].times[-1]:
            due = frame.time + _FINE_STEP
            yield frame


def _decoding_all(video: VideoFile, groups: Iterator[Group], stop: float, step: float) -> Iterator[Sample]:
    """Sample every `step` after the first frame, keeping the frames for a closer look as they go by."""
    closing: list[Group] = []

    def within() -> Iterator[Group]:
        for group in groups:
            if _opens(group, stop):
                closing.append(group)
                return
            yield group

    frames = video.decode(within())
    if (frame := next(frames, None)) is None:
        return
    sampled = kept = frame.time
    between: list[Frame] = []
    fine_step = max(_FINE_STEP, step / _MOST_KEPT)
    for frame in frames:
        if frame.time >= sampled + step - _ROUNDING:
            yield Sample(frame.time, frame, between.copy)
            sampled = kept = frame.time
            between = []
        elif frame.time >= kept + fine_step - _ROUNDING:
            kept = frame.time
            between.append(frame)
    last = video.keyframe(closing[0]) if closing else frame
    yield Sample(last.time if last else frame.time, last, between.copy)
