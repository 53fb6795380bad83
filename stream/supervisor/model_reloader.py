"""The model file, which only the launching process opens: read at the start, and again whenever it changes."""

import threading
from contextlib import closing
from typing import TYPE_CHECKING

from keepsight.engine import KeepsightError
from keepsight.engine.files.writing import revision_of

from ..client.control import Control, Unreachable
from ..logs import log
from ..monitoring.setup import Setup
from ..packed_model import PackedModel
from ..service import Plan
from ..settings import PipelineSettings
from ..store.drawn import drawn_file, read_drawn, remember
from .checks import check_setup

if TYPE_CHECKING:
    from keepsight.engine import Model

_LOOK_SECONDS = 1.0


def provide_model(plan: Plan, stopping: threading.Event) -> None:
    """Check the model against the settings, put it where the processes find it, and keep it current from then on."""
    settings, revision = plan.settings, revision_of(plan.settings.model)
    packed = PackedModel.of(_load(settings))
    setup = Setup(settings, read_drawn(drawn_file(settings)), packed.objects)
    check_setup(settings, setup)
    remember(settings, setup)
    packed.save(plan.model_file)
    threading.Thread(target=_follow, args=(settings, revision, plan.endpoints.requests, stopping), daemon=True).start()


def _load(settings: PipelineSettings) -> "Model":
    from keepsight.engine import Model

    if settings.model.exists():
        return Model.load(settings.model)
    if not settings.new:
        raise KeepsightError(f"there is no model {settings.model}; make it with `keepsight teach`, or add --new")
    if not settings.model.absolute().parent.is_dir():
        raise KeepsightError(f"there is no folder {settings.model.parent} to keep the new model in; make it first")
    return Model.empty()


def _follow(settings: PipelineSettings, taken: str, endpoint: str, stopping: threading.Event) -> None:
    """Pass each change of the file on to the pipeline. A damaged file leaves it with the model that it has."""
    with closing(Control(endpoint)) as control:
        seen = taken
        while not stopping.wait(_LOOK_SECONDS):
            seen, before = revision_of(settings.model), seen
            if not seen or seen == taken or seen != before:  # a copy may still be under way
                continue
            try:
                model = _load(settings)
                digest = control.status()["model"]["digest"]
                if revision_of(settings.model) == seen:
                    control.set_model(model)
                    if model._compiled.digest != digest:
                        log.info("Took up the changed model %s", settings.model)
            except Unreachable:
                continue
            except KeepsightError as error:
                log.warning("Keeping the model as it was: %s", error)
            taken = seen
