"""What the planner is told of tracks and zones."""

from keepsight.engine.boxes import centre_of, size_of

from ..planning.plan import Target
from .tracking import Track, Tracking

_MOMENT = 0.01  # seconds


def targets_of(tracking: Tracking, clock: float, step: float) -> list[Target]:
    """Describe the tracks, and for each label with a lost one, the best faint match, which may be that object."""
    lost = {track.label for track in tracking.tracks if track.confirmed and track.is_missing}
    lost -= {track.label for track in tracking.tracks if not track.confirmed}
    leads = {one.label: one.box for one in reversed(tracking.unmatched) if one.label in lost}
    tracks = [_target_of(track, tracking.now, step)._replace(due=clock + step) for track in tracking.tracks]
    return tracks + [Target(label, box, box, "faint") for label, box in leads.items()]


def _target_of(track: Track, now: float, step: float) -> Target:
    """Describe a track for a frame that comes `step` seconds from now."""
    rests = track.hidden or track.is_unchanged()
    box = track.box(now) if rests else track.detection.box
    speed = abs(centre_of(track.box(now + _MOMENT)) - centre_of(track.box(now))) / (_MOMENT * size_of(box))
    target = Target(track.label, box, track.box(now + step), "seen", now - track.seen, speed)
    if not track.confirmed:
        return target._replace(state="unproven")
    if track.is_missing:
        return target._replace(state="missed")
    return target if track.seen_clearly == now else target._replace(state="faint")
