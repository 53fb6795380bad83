"""What to search in each frame of one source."""

import math
from collections.abc import Sequence

import numpy as np

from keepsight.engine.boxes import Box, joined, shared_area
from keepsight.engine.options import SearchOptions
from keepsight.engine.pictures.grey import is_grey

from .changes import Changes, Glance
from .plan import SearchPlan, Target, Tile
from .small_things import SmallThings
from .tiles import Tiling

_SWEEP_SECONDS = 0.2  # between two looks for new objects in what has changed
_SWEEP_BUDGET = 2.0  # searches of the whole frame that those may cost in a second
_IDLE_SWEEP_BUDGET = 5.0  # while there is no target to spend on
_NEARLY_WHOLE = 0.7  # tiles that cost this share of a search of the whole frame give way to one
_REFRESH_SECONDS = 2.0  # between searches of the whole frame, while there is movement
_MOVEMENT = 0.05  # of the frame, added up; a clock in the picture's corner changes less
_STILL_REFRESH_SECONDS = 10.0
_RECHECK_SECONDS = 0.2  # between looks at a target that is not clearly seen, while its place does not change
_REACH_PER_SECOND = 8.0  # of its own sizes: how far from its place a target is looked for after a miss
_CHASE_SECONDS = 0.1  # after that, only its own place is searched in each frame
_MOST_LATENESS = 0.2  # seconds for which a target is taken to have gone on moving since results told of it
_FIRST_HUNT = 0.05  # seconds after which all that has changed is searched for it
_HUNT_SHARE = 0.3  # of the time that it has been lost, between two such searches
_LONGEST_HOLD = 0.1  # seconds for which one frame's answer stands in for the next frames'
_MOST_SLIP = 0.08  # of its size, that a target may move meanwhile
_SPEED_SECONDS = 0.7  # over which a speed is forgotten; what shakes is at rest twice in each swing
_BUSY_SECONDS = 1.0  # after a target's place has changed
_LOOKS_TO_CONFIRM = 3
_ROUNDING = 1e-3  # seconds


class Planner:
    """Answers each frame with tiles. It takes in pictures, targets and the time, and does no I/O.

    A `thorough` planner has all of every frame searched, and only adds tiles for small things. It takes no notice of
    targets, so its plans do not depend on when answers come. An `unhurried` one never puts a change off.
    """

    def __init__(self, search: SearchOptions, thorough: bool = False, unhurried: bool = False) -> None:
        self._search, self._thorough, self._unhurried = search, thorough, unhurried
        self._tiling = Tiling(search, 0, 0)
        self._targets: Sequence[Target] = ()
        self._zones: Sequence[Box] = ()
        self._changes: Changes | None = None
        self._small_things: SmallThings | None = None
        self._unswept: np.ndarray = np.zeros(0, bool)
        self._grey = False
        self._movement = self._top_speed = 0.0
        self._clock = self._looked = self._refreshed = self._rechecked = self._stirred = -math.inf
        self._last_sweep = self._next_sweep = -math.inf

    def follow(self, targets: Sequence[Target], zones: Sequence[Box] = ()) -> None:
        """Take in the objects that are known or suspected, and the zones' bounds in shares of the frame."""
        self._targets, self._zones = () if self._thorough else targets, zones

    def forget(self) -> None:
        """Have all of the next frame searched."""
        self._changes = None

    def is_busy(self) -> bool:
        """Tell whether every frame is needed, even if the picture seems still."""
        in_doubt = any(target.state in ("unproven", "missed") for target in self._targets)
        return in_doubt or self._changes is None or self._clock - self._stirred < _BUSY_SECONDS

    def plan(self, glance: Glance, clock: float) -> SearchPlan:
        """Return what to search in the frame at `clock` seconds, and count that as searched."""
        remembered = self._top_speed * math.exp(min(self._clock - clock, 0) / _SPEED_SECONDS)
        self._clock, self._top_speed = clock, max([remembered, *(target.speed for target in self._targets)])
        if self._changes is None or self._tiling.size != glance.size:
            return self._begin(glance)
        if self._thorough and not self._small_things:
            return SearchPlan()
        if self._holds():
            return SearchPlan(whole=False)
        self._looked = clock
        cells = self._changes.take(glance)
        changed = glance.boxes_of(cells)
        if changed:
            self._unswept |= cells
            self._movement += np.count_nonzero(cells) / cells.size
            if self._small_things:
                self._small_things.owe(cells)
        refresh = self._refresh(glance)
        sweep = self._thorough or self._unhurried or self._is_past(self._next_sweep) or self._hunts()
        fine = self._small_things.take(glance, clock) if self._small_things and (sweep or refresh) else []
        whole = self._thorough or refresh or any(map(self._needs_proof, self._targets))
        tiles = self._tiling.around_changes(glance.boxes_of(self._unswept)) if sweep and not whole else []
        following = self._follow([*changed, *(tile.place for tile in [*tiles, *fine])], changed)
        if whole or self._tiling.cost([*tiles, *(tile for tile in following if not tile.fine)]) > _NEARLY_WHOLE:
            return self._whole(glance, changed, [*fine, *(tile for tile in following if tile.fine)])
        if tiles or fine:
            self._swept(self._tiling.cost(tiles))
        return SearchPlan(False, (*tiles, *fine, *following), tuple(changed), self._grey)

    def _begin(self, glance: Glance) -> SearchPlan:
        if self._tiling.size != glance.size:
            self._tiling, self._targets = Tiling(self._search, *glance.size), ()
            looks = _LOOKS_TO_CONFIRM if self._thorough else 1
            self._small_things = SmallThings(self._tiling, glance, looks) if self._tiling.hides_small_things else None
        self._changes, self._unswept = Changes(glance), np.zeros(glance.cells.shape[:2], bool)
        self._refreshed, self._looked, self._movement = self._clock, self._clock, 0.0
        if self._small_things:
            self._small_things.owe_all()
        fine = self._small_things.take(glance, self._clock) if self._small_things else []
        return self._whole(glance, [(0, 0, *glance.size)], fine)

    def _holds(self) -> bool:
        """Tell whether so little can have moved since the last look that this frame needs none."""
        if self._thorough or self._unhurried or self._is_past(self._looked + _LONGEST_HOLD):
            return False
        slip = self._top_speed * (self._clock - self._looked)
        return slip < _MOST_SLIP and all(target.state == "seen" for target in self._targets)

    def _whole(self, glance: Glance, changed: Sequence[Box], fine: Sequence[Tile]) -> SearchPlan:
        self._swept(1.0)
        if fine or not self._thorough:
            self._grey = is_grey(glance.thumbnail)
        return SearchPlan(True, tuple(fine), tuple(changed), self._grey)

    def _swept(self, cost: float) -> None:
        self._unswept[:] = False
        pause = max(_SWEEP_SECONDS, cost / (_SWEEP_BUDGET if self._targets else _IDLE_SWEEP_BUDGET))
        self._last_sweep, self._next_sweep = self._clock, self._clock + pause

    def _refresh(self, glance: Glance) -> bool:
        """Tell whether it is time to search again what seems unchanged, in case a change was too faint to notice."""
        interval = _REFRESH_SECONDS if self._movement >= _MOVEMENT else _STILL_REFRESH_SECONDS
        if not self._is_past(self._refreshed + interval):
            return False
        self._refreshed, self._movement = self._clock, 0.0
        if self._small_things:
            for x, y, width, height in self._zones:
                zone = x * glance.width, y * glance.height, width * glance.width, height * glance.height
                self._small_things.owe(glance.cells_of(zone))
        return True

    def _hunts(self) -> bool:
        """Tell whether to sweep ahead of the budget, for a target that was lost a moment ago."""
        lost = [target.unseen for target in self._targets if target.state == "missed"]
        return any(unseen > _FIRST_HUNT and self._clock - self._last_sweep > _HUNT_SHARE * unseen for unseen in lost)

    def _needs_proof(self, target: Target) -> bool:
        """A tile's few places get more attention than a frame's many, so more of its faint matches come through."""
        return target.state == "unproven" and not self._tiling.is_small(target.box)

    def _follow(self, void: Sequence[Box], changed: Sequence[Box]) -> list[Tile]:
        """Return a tile for each target that is in doubt, or whose hypotheses no longer hold."""
        recheck = self._is_past(self._rechecked + _RECHECK_SECONDS)
        if recheck:
            self._rechecked = self._clock
        tiles, resting = [], []
        for target in self._targets:
            chased = target.state == "missed" and target.unseen <= _CHASE_SECONDS
            doubted = chased or target.state == "unproven" or (recheck and target.state != "seen")
            if doubted or _touches(target, void):
                reach = self._drift(target) + (_REACH_PER_SECOND * target.unseen if chased else 0.0)
                tiles.append(self._tiling.around_target(target, reach))
            else:
                resting.append(target)
            if _touches(target, changed):
                self._stirred = self._clock
        for tile in tiles:  # each makes void the hypotheses of its label's neighbours, which then join the list
            neighbours = [other for other in resting if other.label == tile.label and _touches(other, [tile.place])]
            resting = [other for other in resting if other not in neighbours]
            tiles += [self._tiling.around_target(other, 0.0) for other in neighbours]
        return tiles

    def _drift(self, target: Target) -> float:
        """Return how many of its sizes a target may have moved since it was due."""
        lateness = 0.0 if target.due is None else self._clock - target.due
        return self._top_speed * min(lateness, _MOST_LATENESS) if lateness > _ROUNDING else 0.0

    def _is_past(self, moment: float) -> bool:
        return self._clock + _ROUNDING >= moment


def _touches(target: Target, regions: Sequence[Box]) -> bool:
    place = joined(target.box, target.expected)
    return any(shared_area(place, region) for region in regions)
