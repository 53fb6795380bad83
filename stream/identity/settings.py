"""The `[identity]` table of the settings file."""

from ..records import Fraction, LocalPath, NotNegative, Section


class IdentitySettings(Section):
    """Its presence turns identification on. An empty table recognises returning objects, and names none."""

    gallery: LocalPath | None = None
    """The named examples: a file from `keepsight identify enroll`, or a folder with a subfolder for each name."""
    model: LocalPath | None = None
    """A file from `keepsight identify train`. Without one, the general identifier serves, and errs more often."""
    objects: tuple[str, ...] | None = None
    """The labels to identify; all of them when unset."""
    min_score: Fraction = 0.5
    """Too low, and a stranger gets a known identity; too high, and a known object gets a new one."""
    remember_seconds: NotNegative = 3600.0
    """How long an ended track is remembered. At 0, only named objects get an identity."""
