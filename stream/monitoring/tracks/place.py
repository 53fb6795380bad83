"""Whether an object is still at the place where it came to rest.

It is there while the place resembles one of the looks that it has had. If not, something may be in front of it. A cover
comes from outside: it brings an outline of its own, and hides some of the surroundings too. With no sign of one, the
object has gone. It has also gone if something else rests in its place and leaves none of it in view.
"""

from typing import NamedTuple

import cv2
import numpy as np

from keepsight.engine.boxes import Box, shifted
from keepsight.engine.looks.comparing import CLEAR, Comparison, colour_change, light_change
from keepsight.engine.looks.look import AROUND, LOGARITHMS, MIDDLE, RIM, Look, Picture

MOST_LOOKS = 24
DARK = 25
"""The grey level below which a picture says little."""

_TRIED_LOOKS = 6  # those nearest in light; the others could only match by chance
_UNCHANGED = 0.08  # in log brightness
_CHANCE = 0.12  # cosine that unrelated edges reach
_KEPT_EDGES = 0.45  # cosine that the same edges keep in quite another light; twice as much in the same
_STRAY = 0.2  # share that may disagree: a shadow goes with its object, and a box holds background
_ALL_AROUND, _HALF_AROUND = (0.85, 0.95), (0.35, 0.65)  # shares of the surroundings that are recognised
_OLD_OUTLINE = 0.35, 0.45  # share of the outline that may be new
_STANDING_SECONDS = 30.0  # for which what has come from outside may stand still, and yet be only a cover
_NEIGHBOURS = np.ones((3, 3), np.uint8)


class Verdict(NamedTuple):
    """`odds` are those that the object is in view. `gone`, from 0 to 1, is how far the picture shows that it is not."""

    odds: float
    gone: float = 0.0
    look: Look | None = None
    """One to keep, if the object is there in a new light."""


class _Other(NamedTuple):
    """What is at the place instead of the object."""

    look: Look
    since: float
    came: bool


class Place:
    """A box of a fixed view, with the looks that an object has had there."""

    def __init__(self, box: Box, looks: list[Look]) -> None:
        self.box, self.looks = box, looks
        self._other: _Other | None = None
        self._judged: tuple[Look, Comparison] | None = None

    def keep(self, look: Look) -> None:
        """Add a look. Past the limit, the older of the two that are most alike in light goes."""
        looks = [*self.looks, look]
        if len(looks) > MOST_LOOKS:
            gaps = [min(light_change(one, later) for later in looks[at + 1 :]) for at, one in enumerate(self.looks)]
            del looks[gaps.index(min(gaps))]
        self.looks, self._judged = looks, None

    def confirm(self, picture: Picture) -> None:
        """Take in a picture in which the object is known to be here."""
        look, self._other = picture.look(self.box), None
        if self._is_new_light(look) or (not self._was_judged(look) and self._compare(picture).odds < CLEAR):
            self.keep(look)

    def judge(self, picture: Picture, now: float, stands_alone: bool = False) -> Verdict:
        """A picture that `stands_alone` comes so long after the last that a change is no sign of movement."""
        look = picture.look(self.box)
        best = self._judged[1] if self._judged and self._was_judged(look) else self._compare(picture)
        if best.odds > 0:
            self._other = None
            return Verdict(best.odds, look=best.later if best.odds > CLEAR and self._is_new_light(best.later) else None)
        outline = _new_outline(best)
        if self._other and light_change(self._other.look, look) > _UNCHANGED / 2:
            self._other = self._other._replace(look=look)  # what changes with the light has not moved
        if self._other is None or _has_moved(self._other.look, look):
            was_seen_to_come = self._other is not None and not stands_alone
            self._other = _Other(look, now, was_seen_to_come or outline * best.same_light > 1 - _STRAY)
        return Verdict(best.odds, _ramp(-best.odds, 0, CLEAR) * _uncovered(best, outline, self._other, now))

    def move(self, shift: complex, picture: Picture) -> None:
        """Follow a camera that has been nudged by so many pixels, unless the object itself has been followed."""
        if self._compare(picture).odds < CLEAR:
            self.box = shifted(self.box, shift)

    def _was_judged(self, look: Look) -> bool:
        return self._judged is not None and colour_change(self._judged[0], look).max() < _UNCHANGED

    def _is_new_light(self, look: Look) -> bool:
        return all(light_change(known, look) > _UNCHANGED for known in reversed(self.looks))

    def _compare(self, picture: Picture) -> Comparison:
        """Return the best of its looks beside the present one. The object, or the camera, may have shifted a little."""
        look, tried = picture.look(self.box), []
        for known in sorted(self.looks, key=lambda known: light_change(known, look))[:_TRIED_LOOKS]:
            tried.append(Comparison(known, look))
            if tried[-1].odds > CLEAR:
                break
        best = max(tried, key=lambda comparison: comparison.odds)
        if best.odds < CLEAR and (box := picture.align(best.earlier, self.box)) != self.box:
            aligned = Comparison(best.earlier, picture.look(box))
            if aligned.odds > CLEAR:
                best, self.box = aligned, box
        self._judged = best.later, best
        return best


def _has_moved(before: Look, now: Look) -> bool:
    """Noise changes only the edges, and light only the colours."""
    changed = np.average(colour_change(before, now) > _UNCHANGED, weights=MIDDLE) > _STRAY
    return bool(changed and Comparison(before, now).likenesses[0] < 1 - _STRAY)


def _uncovered(comparison: Comparison, new_outline: float, other: _Other, now: float) -> float:
    """Return how sure it is, from 0 to 1, that a place which has changed is seen as it is, and not through a cover."""
    both, before, after = comparison.edges
    expected = _KEPT_EDGES * (1 + comparison.same_light)
    cosines = both / np.sqrt(before * after + 1e-10)
    has_details = np.vdot(after, MIDDLE) > np.vdot(before, MIDDLE) / 2
    brightness = np.median(comparison.later.pixels[RIM:-RIM, RIM:-RIM])
    if not (has_details or DARK < brightness < 255 - DARK or comparison.same_light > 1 - _STRAY):
        return 0.0  # it may have sunk into darkness or glare
    kept_edges = _ramp(comparison.surroundings, _CHANCE, expected)
    is_same_scene = light_change(comparison.earlier, comparison.later) < _UNCHANGED
    same_colours = is_same_scene & (comparison.changes < _UNCHANGED)
    known_blocks = np.maximum(np.interp(cosines, (_CHANCE, expected), (0, 1)), same_colours)
    known = float(known_blocks[AROUND].mean())

    nothing_reaches_in = _ramp(known, *_ALL_AROUND)
    some_is_known = max(_ramp(known, *_HALF_AROUND), _ramp(kept_edges, 0, _STRAY))
    outline_has_gone = some_is_known * (1 - _ramp(new_outline, *_OLD_OUTLINE))

    # What fills the surroundings too must be plainly seen, and for longer. Darkness, fog and snow are no such thing.
    standing = (now - other.since) / _STANDING_SECONDS
    is_plain = has_details and is_same_scene
    rests = max((standing >= other.came) * some_is_known, is_plain and standing >= 2)
    if not standing:  # one picture cannot show that it rests
        rests *= 1 - _ramp(new_outline, 1 - 2 * _STRAY, 1)
    left_in_view = np.average(cosines > 1 - _STRAY, weights=MIDDLE * before + 1e-8)
    return max(nothing_reaches_in, outline_has_gone, rests * (1 - _ramp(left_in_view, 0, _STRAY)))


def _new_outline(comparison: Comparison) -> float:
    """Return the share of the changed area's outline that is new. A cover brings one, and an object takes its away."""
    before, now = (cv2.LUT(cv2.pyrDown(look.pixels), LOGARITHMS) for look in (comparison.earlier, comparison.later))
    changed = np.abs(now - before).max(axis=2) > 2 * _UNCHANGED
    outline = cv2.morphologyEx(changed.view(np.uint8), cv2.MORPH_GRADIENT, _NEIGHBOURS).view(bool)
    first, second = (cv2.morphologyEx(tones, cv2.MORPH_GRADIENT, _NEIGHBOURS).max(axis=2) for tones in (before, now))
    steps = ((second - first) * cv2.createHanningWindow(outline.shape, cv2.CV_32F))[outline]
    return float((np.maximum(steps, 0).sum() + 1e-6) / (np.abs(steps).sum() + 2e-6))


def _ramp(value: float, none: float, whole: float) -> float:
    """Return 0 up to `none` and 1 from `whole`, with a slope between."""
    return min(max(float(value - none) / (whole - none), 0.0), 1.0)
