"""The identity process's entry point. The launcher imports this module, so it loads nothing heavy."""

from ..service import Context
from .settings import IdentitySettings


def run_identity(settings: IdentitySettings, context: Context) -> None:
    """Identify tracks until the pipeline stops."""
    from .service import IdentityService

    IdentityService(settings, context).run()
