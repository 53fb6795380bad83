"""What can be known to be wrong with a pipeline before any of it starts."""

import os

from keepsight.engine import KeepsightError

from ..logs import log
from ..media.stills import is_dated, list_stills
from ..monitoring.setup import Setup
from ..records import STANDARD_OUTPUT
from ..results.outputs import video_paths
from ..settings import PipelineSettings
from ..store.drawn import drawn_file, read_drawn
from ..wire.endpoints import require_protection
from ..wire.keys import KeyFolder


def check_settings(settings: PipelineSettings) -> None:
    for endpoint in filter(None, (settings.publish, settings.requests, settings.listen)):
        require_protection(endpoint, settings.insecure or settings.keys is not None, "--keys")
    if settings.keys:
        KeyFolder(settings.keys).own_key()
    if settings.workers == 0 and not settings.listen:
        raise KeepsightError("with no workers nothing would be searched; add --listen, where others can join")
    if settings.storage.clips and not settings.data:
        raise KeepsightError("clips need a folder to be kept in; add --data")
    for source in settings.sources.values():
        if source.path and not source.path.exists():
            raise KeepsightError(f"there is no file or folder {source.path}; check the path")
    _check_outputs(settings)
    for name in read_drawn(drawn_file(settings)).sources.keys() & settings.sources.keys():
        if settings.sources[name].zones or settings.sources[name].ignore:
            log.info("%s: using the areas drawn in the viewer; delete %s to go back", name, drawn_file(settings))


def check_setup(settings: PipelineSettings, setup: Setup) -> None:
    """Refuse a wrong rule in the settings. One from the viewer can be mended only there, so the pipeline must start."""
    for id, problem in setup.problems.items():
        if (name := setup.names.rules[id]) in settings.rules and not settings.new:
            raise KeepsightError(f"rules.{name}: {problem}")
        log.warning("The rule %r is not watched: %s", name, problem)
    for source, assignment in setup.assignments.items():
        for id in [
            id for id, rule in assignment.rules.items() if rule.hours and not _has_time_of_day(settings, source)
        ]:
            name = setup.names.rules[id]
            log.warning("rules.%s: %s is a recording, with no time of day, so `hours` does not limit it", name, source)
    _check_labels(settings, setup)


def _has_time_of_day(settings: PipelineSettings, source: str) -> bool:
    path = settings.sources[source].path
    return settings.is_live(source) or bool(path and path.is_dir() and is_dated(list_stills(path)))


def _check_labels(settings: PipelineSettings, setup: Setup) -> None:
    """Only warn, since an object may be taught later, and removing one must not keep a pipeline from starting."""
    labels = sorted(set(setup.objects.values()))
    for source, own in settings.sources.items():
        keys = {"thresholds": settings.thresholds, f"sources.{source}.thresholds": own.thresholds}
        for key, names in (keys | {f"sources.{source}.objects": own.objects or ()}).items():
            for name in [name for name in names if setup.label(source, name) not in labels]:
                log.warning("%s: the model has no %r; it has %s", key, name, labels)
    written = (pair for pair in setup.meanings.items() if pair[0].rule not in setup.drawn.rules)
    for name, present in sorted({(one.name, setup.names.name(one.kind, one.source, id)) for one, id in written}):
        if name != present:
            log.info("What the settings call %r is now called %r", name, present)


def _check_outputs(settings: PipelineSettings) -> None:
    inputs = [settings.model, *(source.path for source in settings.sources.values() if source.path)]
    precious = {os.path.realpath(path) for path in inputs}
    for path in video_paths(settings).values():
        if path.is_fifo() or path.is_socket():
            raise KeepsightError(f"{path} is a pipe, which cannot take an MP4 video; choose a file")
    for path in filter(None, (settings.frames, settings.events, *video_paths(settings).values())):
        if os.path.realpath(path) in precious:
            raise KeepsightError(f"{path} is an input, and would be overwritten; choose another file")
        if path != STANDARD_OUTPUT and (path.is_dir() or not path.absolute().parent.is_dir()):
            raise KeepsightError(f"cannot write {path}: it is a folder, or its folder is missing; choose another file")
