"""Starting a pipeline for a command, and telling the user how it went."""

import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from keepsight.engine import KeepsightError
from keepsight.stream.logs import flush_log, log, start_logging
from keepsight.stream.pipeline import run_pipeline
from keepsight.stream.records import STANDARD_OUTPUT, Record
from keepsight.stream.service import Service
from keepsight.stream.settings import SourceSettings

from ..bridges.notify import recipients
from ..bridges.settings import addresses_of, check_mqtt
from ..thresholds import parse_scores
from ..viewer.access import check_viewer
from .data_folder import default_folder
from .settings import RunSettings, read_settings
from .sources import name_sources
from .summary import failure, replay_progress, summary

_NESTED = {
    "viewer": ("viewer", "address"),
    "clips": ("storage", "clips"),
    "gallery": ("identity", "gallery"),
    "identifier": ("identity", "model"),
}
"""The options that are not keys at the top of the settings file."""


def launch(
    model: Path | None,
    sources: Sequence[str] | Mapping[str, SourceSettings],
    config: Path | None = None,
    no_viewer: bool = False,
    identify: bool = False,
    min_score: Sequence[str] | None = None,
    learn: bool = False,
    no_tutor: bool = False,
    **options: Any,
) -> None:
    """Run a pipeline to its end. An option that is None or False was not given."""
    given: dict[str, Any] = {"sources": dict(sources) if isinstance(sources, Mapping) else name_sources(sources)}
    if identify:
        given["identity"] = {}
    if learn:
        given["learn"] = {"tutor": False} if no_tutor else {}
    elif no_tutor:
        raise KeepsightError("--no-tutor says how to learn; add --learn")
    general, given["thresholds"] = parse_scores(min_score)
    options.update(model=model, min_score=general)
    for name, value in options.items():
        if value is not None and value is not False:
            *table, key = _NESTED.get(name, (name,))
            absolute = isinstance(value, Path) and value != STANDARD_OUTPUT
            (given.setdefault(table[0], {}) if table else given)[key] = value.absolute() if absolute else value
    settings = read_settings(config, given | ({"viewer": False} if no_viewer else {}))
    if not settings.sources and not settings.viewer:
        raise KeepsightError("there is nothing to watch; give a source, such as a video file or a camera's number")
    start_logging(settings)
    with ExitStack() as stack:
        stack.callback(flush_log)
        services = list(_services(settings))
        if folder := stack.enter_context(default_folder(settings, config, given["sources"])):
            settings = settings.with_default_data(folder)
        outcome = run_pipeline(settings, services, _StatusPrinter(settings, stack))
    if outcome.status and settings.sources and not any(source.url for source in settings.sources.values()):
        print(summary(outcome), file=sys.stderr)
    if cause := failure(outcome.status):
        raise KeepsightError(cause)


def _services(settings: RunSettings) -> Iterator[Service]:
    if settings.viewer:
        check_viewer(settings.viewer, settings.insecure)
        yield Service("viewer", "keepsight.tools.viewer.server:run_viewer", (settings.viewer,))
    if settings.mqtt:
        check_mqtt()
    if settings.notify:
        recipients(settings.notify)
    if addresses := addresses_of(settings.mqtt, settings.webhook, settings.notify):
        function = "keepsight.tools.bridges.process:run_delivery"
        destinations = {address.key: address.types for address in addresses}
        yield Service("delivery", function, (addresses,), awaited_at="stop", destinations=destinations)
    if settings.identity:
        function = "keepsight.stream.identity.service:run_identity"
        yield Service("identity", function, (settings.identity,), awaited_at="start")
    if settings.learn:
        from ..searching import prepare_tutor

        if settings.sources and not any(map(settings.is_live, settings.sources)):
            log.warning("A replay may end before anything is learned; for files, use `keepsight learn`")
        yield Service("learning", "keepsight.tools.learning.live:run_learning", (prepare_tutor(settings.learn.tutor),))


class _StatusPrinter:
    """Says where to subscribe, and shows a replay's progress."""

    def __init__(self, settings: RunSettings, stack: ExitStack) -> None:
        self._settings = settings
        self._stack = stack
        self._introduced = False
        self._report: Any = None

    def __call__(self, status: Record) -> None:
        if not self._introduced and (status["workers"] or status["state"] != "starting"):
            self._introduced = True
            waiting = "; waiting for a subscriber" if self._settings.wait_for_subscriber else ""
            log.info("Publishing on %s%s", status["publish"], waiting)
        if (fraction := replay_progress(self._settings, status)) is not None:
            from ..progress import progress_bar  # Rich is loaded only once the first frames are through

            self._report = self._report or self._stack.enter_context(progress_bar())
            self._report("Replaying", fraction)
