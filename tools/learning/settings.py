"""How learning is set up. The launcher imports this module, so it loads nothing heavy."""

import logging

from keepsight.engine import tutor
from keepsight.stream.records import Section

_log = logging.getLogger(__name__)


class LearnSettings(Section):
    """Its presence turns learning on."""

    tutor: bool = True
    """Whether to use the tutor, if that is installed."""


def prepare_tutor(wanted: bool) -> bool:
    """Return whether the tutor will be used. If so, have its weights at hand; if not, say so."""
    if wanted and tutor.is_installed():
        from keepsight.engine.tutor.weights import read_weights

        read_weights()
        return True
    remedy = f"; to learn far more, {tutor.INSTALL}" if wanted else ""
    _log.info("learning without the tutor, from continuity in time alone%s", remedy)
    return False
