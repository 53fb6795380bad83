"""The one exception that stands for a user's mistake."""


class KeepsightError(Exception):
    """Bad input or a bad setting. The message is one line that names the cause and the remedy."""
