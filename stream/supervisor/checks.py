"""What can be known to be wrong with a pipeline before any of it starts."""

import os
from collections.abc import Collection

from keepsight.engine import KeepsightError

from ..logs import log
from ..monitoring.rules.rule_set import RuleSet
from ..results.outputs import video_paths
from ..settings import STANDARD_OUTPUT, PipelineSettings
from ..store.drawn import Drawn, drawn_file, read_drawn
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


def _check_labels(settings: PipelineSettings, labels: Collection[str]) -> None:
    """Only warn, since an object may be taught later, and removing one must not keep a pipeline from starting."""
    for label in sorted(set(settings.thresholds) - set(labels)):
        log.warning("thresholds: the model has no %r; it has %s", label, sorted(labels))
    for name, source in settings.sources.items():
        for key, named in ("objects", source.objects or ()), ("thresholds", source.thresholds):
            for label in sorted(set(named) - set(labels)):
                log.warning("sources.%s.%s: the model has no %r; it has %s", name, key, label, sorted(labels))


def check_rules(settings: PipelineSettings, drawn: Drawn, labels: Collection[str]) -> None:
    """Refuse a wrong rule in the settings. One from the viewer can be mended only there, so the pipeline must start."""
    rule_set = RuleSet(settings, drawn, labels)
    _check_labels(rule_set.settings, labels)
    for name, problem in rule_set.problems.items():
        if name in settings.rules and not settings.new:
            raise KeepsightError(f"rules.{name}: {problem}")
        log.warning("The rule %r is not watched: %s", name, problem)
    for source, rules in rule_set.placed.items():
        for name in [name for name, rule in rules.items() if rule.hours and not settings.is_live(source)]:
            log.warning("rules.%s: %s is a recording, with no time of day, so `hours` does not limit it", name, source)


def _check_outputs(settings: PipelineSettings) -> None:
    inputs = [settings.model, *(source.path for source in settings.sources.values() if source.path)]
    precious = {os.path.realpath(path) for path in inputs}
    for path in filter(None, (settings.frames, settings.events, *video_paths(settings).values())):
        if os.path.realpath(path) in precious:
            raise KeepsightError(f"{path} is an input, and would be overwritten; choose another file")
        if path != STANDARD_OUTPUT and (path.is_dir() or not path.absolute().parent.is_dir()):
            raise KeepsightError(f"cannot write {path}: it is a folder, or its folder is missing; choose another file")
