"""What all of the pipeline's messages, records and tables of settings have in common."""

from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, ValidationInfo

WIRE_VERSION = 1
DEFAULT_PUBLISH = "tcp://127.0.0.1:5570"
STANDARD_OUTPUT = Path("-")
LONGEST_NAME = 200
"""Characters in the name of a source, a zone, a line, a rule or an identity."""

EARLIEST_UNIX_TIME = 1e9


def _beside_the_settings(path: Path, info: ValidationInfo) -> Path:
    return path if path == STANDARD_OUTPUT else Path((info.context or {}).get("folder", ""), path.expanduser())


def _not_blank(path: object) -> object:
    if isinstance(path, str) and not path.strip():
        raise ValueError("give a path, or leave the key out")
    return path


Record = dict[str, Any]
"""A frame record, an event or a status, as it is published."""
LocalPath = Annotated[Path, BeforeValidator(_not_blank), AfterValidator(_beside_the_settings)]
"""A path that, in a settings file, starts from that file's folder."""
Name = Annotated[str, Field(min_length=1, max_length=LONGEST_NAME)]
Fraction = Annotated[float, Field(ge=0, le=1)]
Positive = Annotated[float, Field(gt=0)]
NotNegative = Annotated[float, Field(ge=0)]


class Message(BaseModel):
    """Fields that a receiver does not know are ignored, so that later releases can add some."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False, defer_build=True)


class Section(Message):
    """A table of the settings file. Unknown keys are refused, and no error repeats a value, which may be secret."""

    model_config = ConfigDict(extra="forbid", hide_input_in_errors=True)


def is_unix_time(time: float) -> bool:
    """Tell a live source's `time` from a recording's, which counts from its start."""
    return time >= EARLIEST_UNIX_TIME


def first_mistake(error: ValidationError) -> str:
    """Say which field of a request is wrong, and how."""
    first = error.errors()[0]
    return f"{'.'.join(map(str, first['loc'])) or 'The request'}: {first['msg'].removeprefix('Value error, ')}"
