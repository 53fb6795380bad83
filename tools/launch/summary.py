"""What a replay tells its user: how far it is, what it saw, and whether it is complete."""

from datetime import datetime

from keepsight.stream.pipeline import Outcome
from keepsight.stream.records import Record, is_unix_time
from keepsight.stream.settings import PipelineSettings

_MOST_VISITS = 50


def replay_progress(settings: PipelineSettings, status: Record) -> float | None:
    """Return the share that is done, or None if the run has not begun or has no known end."""
    if settings.loop or settings.realtime or status["first_frame"] is None:
        return None
    done = total = 0.0
    for source in status["sources"]:
        playback = source["playback"]
        if not playback or not playback["duration"]:
            return None
        start, stop = settings.stretch(playback["began"])
        length = min(playback["duration"], stop or playback["duration"]) - start
        total += length
        done += length if source["state"] == "finished" else playback["position"] - start
    return min(max(done / (total or 1), 0.0), 1.0)


def summary(outcome: Outcome) -> str:
    sources = {source["name"]: source for source in outcome.status["sources"]}
    frames, began = sum(source["frames"] for source in sources.values()), outcome.status["first_frame"]
    visits = [visit for visit in outcome.visits if visit["source"] in sources]
    lines = []
    for name, source in sources.items():
        own = sorted((visit for visit in visits if visit["source"] == name), key=lambda visit: visit["first_seen"])
        lines.append(f"{name}: {source['frames']} frames, {len(own) or 'no'} visit{'' if len(own) == 1 else 's'}")
        origin = began if source["live"] and source["playback"] and began else 0.0
        lines += [_visit_line(visit, origin) for visit in own[:_MOST_VISITS]]
        if len(own) > _MOST_VISITS:
            lines.append(f"  and {len(own) - _MOST_VISITS} more; --events FILE lists them all")
    if began and (seconds := outcome.status["last_frame"] - began) > 0:
        lines.append(f"Searched {frames} frames in {seconds:.1f} s, {frames / seconds:.0f} a second")
    return "\n".join(lines)


def failure(status: Record) -> str | None:
    """Return why a run must not end with status 0, if there is a reason. Live sources are best effort."""
    replays = [source for source in status.get("sources", []) if not source["live"]]
    for source in status.get("sources", []):
        if source["state"] == "finished" and source["reason"]:
            return source["reason"]
    if replays and (count := status["counters"]["failed_frames"]):
        return f"{count} frame{'' if count == 1 else 's'} could not be searched; the records say why, under `error`"
    if replays and status["counters"]["file_errors"]:
        return "the output files may be incomplete; see the warning above, and run it again"
    return None


def _visit_line(visit: Record, origin: float) -> str:
    span = f"{_clock(visit['first_seen'] - origin)} to {_clock(visit['last_seen'] - origin)}"
    identity = f" ({visit['identity']})" if "identity" in visit else ""
    zones = f" in {', '.join(visit['zone_seconds'])}" if visit["zone_seconds"] else ""
    return f"  {span}  {visit['label']} #{visit['track']}{identity}{zones}"


def _clock(seconds: float) -> str:
    if is_unix_time(seconds):
        return f"{datetime.fromtimestamp(seconds):%Y-%m-%d %H:%M:%S}"
    minutes, seconds = divmod(round(max(seconds, 0), 1), 60)
    return f"{int(minutes // 60)}:{int(minutes % 60):02}:{seconds:04.1f}"
