"""The settings of a run: a TOML file, overruled by the command line."""

import os
import re
import tomllib
from collections.abc import Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Any, get_args

from pydantic import BaseModel, ValidationError

from keepsight.engine import KeepsightError
from keepsight.stream.identity.settings import IdentitySettings
from keepsight.stream.records import Section
from keepsight.stream.settings import PipelineSettings

from ..bridges.settings import MqttSettings, NotifySettings, WebhookSettings
from ..viewer.access import ViewerSettings

_LARGEST_FILE = 4 << 20
_VARIABLE = re.compile(r"\$(\$?)\{(\w+)\}")
_TEXT_KEYS = frozenset({"url", "username", "password", "token"})  # a number here is text that lost its quotes

Table = dict[str, Any]


class LearnSettings(Section):
    """The `[learn]` table, whose presence turns learning on."""

    tutor: bool = True
    """Whether to use the tutor, if that is installed."""


class RunSettings(PipelineSettings):
    """The pipeline, and the services that go with it."""

    viewer: ViewerSettings | None = ViewerSettings()
    mqtt: MqttSettings | None = None
    webhook: WebhookSettings | None = None
    notify: NotifySettings | None = None
    identity: IdentitySettings | None = None
    learn: LearnSettings | None = None


def read_settings(file: Path | None, given: Mapping[str, Any]) -> RunSettings:
    """Merge the file with what the command line has `given`, whose paths must be absolute."""
    written = _expanded(_parse(file), file, "") if file else {}
    merged = _merged(written, given)
    if merged.get("viewer") is False:
        merged["viewer"] = None
    elif merged.get("viewer") is True:
        del merged["viewer"]
    try:
        return RunSettings.model_validate(merged, context={"folder": file.parent if file else ""})
    except ValidationError as error:
        first = min(error.errors(), key=lambda mistake: mistake["type"] != "extra_forbidden")
        raise KeepsightError(_explain(first["loc"], first["type"], first["msg"], file, given)) from None


def _parse(file: Path) -> Table:
    try:
        with file.open("rb") as opened:
            data = opened.read(_LARGEST_FILE + 1)
        if len(data) > _LARGEST_FILE:
            raise KeepsightError(f"{file} is larger than {_LARGEST_FILE >> 20} MB, so it is no settings file")
        return tomllib.loads(data.decode("utf-8-sig"))
    except OSError as error:
        raise KeepsightError(f"cannot read the settings {file}: {error.strerror}; check the path") from None
    except UnicodeDecodeError:
        raise KeepsightError(f"{file} is not UTF-8 text; save it as UTF-8") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        hint = "put text in straight quotes, and a Windows path in 'single' ones"
        raise KeepsightError(f"{file} is not valid TOML: {error}; {hint}") from None


def _expanded(value: Any, file: Path, key: str) -> Any:
    """Replace ${NAME} in every text with that variable of the environment; $${NAME} stands for itself."""

    def variable(match: re.Match[str]) -> str:
        if match[1]:
            return match[0][1:]
        if match[2] not in os.environ:
            raise KeepsightError(f"{file}: {key}: the environment has no variable {match[2]}; set it")
        return os.environ[match[2]]

    if isinstance(value, dict):
        return {name: _expanded(inner, file, f"{key}.{name}" if key else name) for name, inner in value.items()}
    if isinstance(value, list):
        return [_expanded(inner, file, key) for inner in value]
    if type(value) is int and key.rpartition(".")[2] in _TEXT_KEYS:
        return str(value)
    return _VARIABLE.sub(variable, value) if isinstance(value, str) else value


def _merged(written: Table, given: Mapping[str, Any]) -> Table:
    merged = dict(written)
    for key, value in given.items():
        both_tables = isinstance(value, dict) and isinstance(written.get(key), dict)
        if value != {} or key not in written:
            merged[key] = _merged(written[key], value) if both_tables else value
    return merged


def _explain(place: tuple[int | str, ...], kind: str, message: str, file: Path | None, given: Mapping[str, Any]) -> str:
    message = message.removeprefix("Value error, ")
    if kind == "extra_forbidden":
        similar = get_close_matches(str(place[-1]).lower(), _keys_at(place[:-1]), n=1)
        message = "unknown key; " + (f"did you mean `{similar[0]}`?" if similar else "see docs/settings.md")
    elif kind in ("model_type", "dict_type"):
        message = f"write this as a table, under [{'.'.join(map(str, place))}]"
    elif place == ("model",) and kind == "missing":
        return "name the model: keepsight run MODEL SOURCE..., or `model` in the settings file"
    if len(place) == 1 and place[0] in given:
        return f"--{str(place[0]).replace('_', '-')}: {message}"
    return ": ".join(filter(None, (str(file or ""), ".".join(map(str, place)), message)))


def _keys_at(place: tuple[int | str, ...]) -> list[str]:
    table: type[BaseModel] = RunSettings
    for step in place:
        if field := table.model_fields.get(str(step)):
            kinds = field.annotation, *get_args(field.annotation)
            table = next((kind for kind in kinds if isinstance(kind, type) and issubclass(kind, BaseModel)), table)
    return list(table.model_fields)
