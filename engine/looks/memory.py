"""What a thing on the move has lately looked like, and following it by that."""

from collections import deque

from ..boxes import Box
from .comparing import CLEAR, Comparison
from .look import Look, Picture

_RECENT_LOOKS = 4


class Memory:
    """The last few looks that are known to be right, and the latest one that following has led to."""

    def __init__(self) -> None:
        self.looks: deque[Look] = deque(maxlen=_RECENT_LOOKS)
        self._followed: Look | None = None

    def keep(self, look: Look) -> None:
        self.looks.append(look)
        self._followed = None

    def resemblance(self, look: Look) -> float:
        """Return the log odds that a look is of this thing, by the first of its looks that leaves no doubt."""
        odds = []
        for own in reversed(self.looks):
            odds.append(Comparison(own, look, moved=True).odds)
            if odds[-1] > 2 * CLEAR:
                break
        return max(odds, default=0.0)

    def follow(self, picture: Picture, near: Box) -> Box | None:
        """Return where the thing has gone, or None if it is lost.

        Each step must resemble the one before, and the thing as it is known. A turning thing changes little from step
        to step, which may make up for some of the latter.
        """
        if not self.looks:
            return None
        latest = self._followed or self.looks[-1]
        look = picture.look(box := picture.find(latest, near))
        known = self.resemblance(look)
        if known < -CLEAR / 2 or known + Comparison(latest, look, moved=True).odds < CLEAR:
            return None
        self._followed = look
        return box
