"""Label files as JSON, XML and text, with errors that name the file and the place."""

import json
import math
from pathlib import Path
from typing import Any, TypeVar
from xml.etree import ElementTree

from pydantic import BaseModel, ConfigDict, ValidationError

from keepsight.engine import KeepsightError

MOST_LABEL_FILE_BYTES = 128 << 20
_LONGEST_QUOTE = 60  # letters of a wrong value that a message repeats


class Entry(BaseModel):
    """A part of a JSON label file. Unknown keys are passed over, and a name or an id may be a number."""

    model_config = ConfigDict(allow_inf_nan=False, coerce_numbers_to_str=True)


_Entry = TypeVar("_Entry", bound=Entry)


def read_json(path: Path) -> Any:
    try:
        return json.loads(_content(path))
    except (ValueError, RecursionError) as error:
        raise KeepsightError(f"{path} is not valid JSON in UTF-8 ({error}); export it again") from None


def read_xml(path: Path) -> ElementTree.Element:
    try:
        return ElementTree.fromstring(_content(path))
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        raise KeepsightError(f"{path} is not valid XML ({error}); export it again, as UTF-8") from None


def read_text(path: Path) -> str:
    try:
        return _content(path).decode("utf-8-sig")
    except UnicodeDecodeError:
        raise KeepsightError(f"{path} is not UTF-8 text; save it as UTF-8") from None


def validated(kind: type[_Entry], document: Any, place: Path | str) -> _Entry:
    """Return the document as `kind`, or name the first value in it that does not fit."""
    try:
        return kind.model_validate(document)
    except ValidationError as error:
        fault = error.errors()[0]
        key = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in fault["loc"]).lstrip(".")
        if fault["type"] == "missing":
            raise KeepsightError(f"{place}: {key} is missing; add it") from None
        value = repr(fault["input"])[:_LONGEST_QUOTE]
        raise KeepsightError(f"{place}: {key or 'the content'} is {value}. {fault['msg']}") from None


def number(text: str, place: str) -> float:
    """Return the number that `text` spells, or say that `place` holds none."""
    try:
        value = float(text)
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise KeepsightError(f"{place} is {text[:_LONGEST_QUOTE]!r}; write a number there, such as 12.5")
    return value


def angle(value: object, place: str) -> float:
    """Return a `rotation` attribute in degrees, or 0 if it is none, or a user's own attribute such as "left"."""
    try:
        degrees = float(str(value))
    except ValueError:
        return 0.0
    return number(str(degrees), f"{place}: rotation")


def child_text(element: ElementTree.Element, tags: str) -> str:
    """Return the text at a path of tags such as `size/width`, in any namespace, or "" if there is none."""
    return (element.findtext("/".join(f"{{*}}{tag}" for tag in tags.split("/"))) or "").strip()


def _content(path: Path) -> bytes:
    try:
        if path.stat().st_size > MOST_LABEL_FILE_BYTES:
            raise KeepsightError(f"{path} is larger than {MOST_LABEL_FILE_BYTES >> 20} MB; export fewer photos")
        return path.read_bytes()
    except OSError as error:
        raise KeepsightError(f"cannot read {path}: {error.strerror}; check the path") from None
