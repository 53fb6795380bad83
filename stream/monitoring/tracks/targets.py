"""What the planner is told of tracks."""

from keepsight.engine.boxes import centre_of, size_of

from ..planning.plan import Target
from .track import Presence, Track
from .tracking import Tracking

_INSTANT = 0.01  # seconds


def targets_of(tracking: Tracking, clock: float, step: float) -> list[Target]:
    """Describe the tracks, and for each label with a lost one, the best faint match, which may be that object."""
    lost = {track.label for track in tracking.tracks if track.confirmed and track.presence is Presence.MISSING}
    lost -= {track.label for track in tracking.tracks if not track.confirmed}
    leads = {one.label: one.box for one in reversed(tracking.unmatched) if one.label in lost}
    tracks = [_target_of(track, tracking, step)._replace(due=clock + step) for track in tracking.tracks]
    return tracks + [Target(label, box, box, "faint") for label, box in leads.items()]


def _target_of(track: Track, tracking: Tracking, step: float) -> Target:
    """Describe a track for a frame that comes `step` seconds from now."""
    now, is_missing = tracking.now, track.presence is Presence.MISSING
    box = track.detection.box if track.seen == now or (is_missing and not track.rests) else track.box(now)
    speed = abs(centre_of(track.box(now + _INSTANT)) - centre_of(track.box(now))) / (_INSTANT * size_of(box))
    target = Target(track.label, box, track.box(now + step), "seen", now - track.located, speed)
    if not track.confirmed:
        return target._replace(state="unproven")
    if is_missing:
        return target._replace(state="missed")
    return (
        target if track.seen == now and tracking.thresholds.admit(track.detection) else target._replace(state="faint")
    )
