"""Starting a pipeline for a command, and telling the user how it went."""

import sys
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from keepsight.engine import KeepsightError
from keepsight.stream.logs import log, start_logging
from keepsight.stream.pipeline import run_pipeline
from keepsight.stream.records import STANDARD_OUTPUT, Record
from keepsight.stream.secrets import secrets_in
from keepsight.stream.service import Service
from keepsight.stream.settings import SourceSettings
from keepsight.stream.supervisor.supervisor import named_service

from ..bridges.notify import recipients
from ..bridges.settings import check_mqtt
from ..learning.settings import prepare_tutor
from ..thresholds import parse_scores
from ..viewer.settings import check_viewer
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
) -> int:
    """Run a pipeline and return its exit status. An option that is None or False was not given."""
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
    start_logging(secrets_in(settings))
    with ExitStack() as stack:
        outcome = run_pipeline(settings, _services(settings), _StatusPrinter(settings, stack))
    if outcome.status and settings.sources and not any(source.url for source in settings.sources.values()):
        print(summary(outcome), file=sys.stderr)
    if cause := failure(outcome.status):
        raise KeepsightError(cause)
    return 0


def _services(settings: RunSettings) -> list[Service]:
    services = []
    if settings.viewer:
        check_viewer(settings.viewer, settings.insecure)
        services.append(named_service("viewer", "keepsight.tools.viewer.server:run_viewer", settings.viewer))
    if settings.mqtt:
        check_mqtt()
        services.append(
            named_service("mqtt", "keepsight.tools.bridges.mqtt:run_mqtt", settings.mqtt, awaited_at="stop")
        )
    if settings.webhook:
        services.append(
            named_service("webhook", "keepsight.tools.bridges.webhook:run_webhook", settings.webhook, awaited_at="stop")
        )
    if settings.notify:
        recipients(settings.notify)
        function = "keepsight.tools.bridges.notify:run_notify"
        services.append(named_service("notify", function, settings.notify, awaited_at="stop"))
    if settings.identity:
        function = "keepsight.stream.identity.service:run_identity"
        services.append(named_service("identity", function, settings.identity, awaited_at="start"))
    if settings.learn:
        if settings.sources and not any(map(settings.is_live, settings.sources)):
            log.warning("A replay may end before anything is learned; for files, use `keepsight learn`")
        with_tutor = prepare_tutor(settings.learn.tutor)
        services.append(named_service("learning", "keepsight.tools.learning.live:run_learning", with_tutor))
    return services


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
