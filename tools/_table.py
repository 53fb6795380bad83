"""Plain tables for stdout."""

from collections.abc import Iterable, Sequence

from rich.cells import cell_len


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Align the first column left and the others right. A float gets two decimals, and None a dash."""
    lines = [list(header), *([_text(value) for value in row] for row in rows)]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]

    def aligned(line: list[str]) -> str:
        spaces = [" " * (width - cell_len(text)) for width, text in zip(widths, line, strict=True)]
        return "  ".join([line[0] + spaces[0], *map(str.__add__, spaces[1:], line[1:])]).rstrip()

    return "\n".join(map(aligned, lines))


def _text(value: object) -> str:
    if value is None:
        return "-"
    return f"{value:.2f}" if isinstance(value, float) else str(value)
