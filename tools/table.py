"""Tables for stdout: aligned for reading, or as CSV."""

import csv
import io
import unicodedata
from collections.abc import Iterable, Sequence

from rich.cells import cell_len

_FORMULA_SIGNS = ("=", "+", "-", "@")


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


def csv_line(values: Iterable[object]) -> str:
    """Return a row of CSV without its line end. Text that a spreadsheet would run as a formula gets a leading `'`."""
    line = io.StringIO()
    csv.writer(line).writerow(f"'{value}" if _is_formula(value) else value for value in values)
    return line.getvalue().removesuffix("\r\n")


def _is_formula(value: object) -> bool:
    if value is None or isinstance(value, int | float):
        return False
    text = unicodedata.normalize("NFKC", str(value))  # East Asian spreadsheets take the full-width signs too
    return text.startswith(("\t", "\r", "\n")) or text.lstrip().startswith(_FORMULA_SIGNS)
