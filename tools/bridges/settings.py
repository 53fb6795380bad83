"""The `[mqtt]`, `[webhook]` and `[notify]` tables of the settings file."""

import re
from importlib.util import find_spec
from typing import Annotated, Literal, NamedTuple, get_args

from pydantic import AfterValidator, BeforeValidator, Field, HttpUrl, SecretStr, TypeAdapter, ValidationError

from keepsight.engine import KeepsightError
from keepsight.stream.records import LocalPath, NotNegative, Positive, Section
from keepsight.stream.store.bookmarks import Types, key_of


def _plain_topic(topic: str) -> str:
    if not re.fullmatch(r"[\w.-]+(/[\w.-]+)*", topic):
        raise ValueError("use letters, digits, `_`, `-` and `.`, with `/` between levels")
    return topic


def _bare_host(host: str) -> str:
    if not host or "/" in host or host.count(":") == 1:
        raise ValueError("give only the broker's name or address; `port` and `tls` are keys of their own")
    return host


def _existing_file(path: LocalPath) -> LocalPath:
    if not path.is_file():
        raise ValueError("there is no such file")
    return path


def _web_address(url: SecretStr) -> SecretStr:
    try:
        TypeAdapter(HttpUrl).validate_python(url.get_secret_value())
    except ValidationError:
        raise ValueError("give a whole address that starts with http:// or https://") from None
    return url


def _listed(value: object) -> object:
    return [value] if isinstance(value, str) else value


_Topic = Annotated[str, AfterValidator(_plain_topic)]
_EventType = Literal["new", "update", "end", "alert", "clear", "online", "offline", "finished"]


class MqttSettings(Section):
    """A broker, and the presence sensors that are kept on it."""

    host: Annotated[str, AfterValidator(_bare_host)]
    port: Annotated[int, Field(ge=1, le=65535)] | None = None
    """1883 when unset, or 8883 with `tls`."""
    username: str | None = None
    password: SecretStr | None = None
    tls: bool = False
    ca_file: Annotated[LocalPath, AfterValidator(_existing_file)] | None = None
    """The certificate of a private authority. It implies `tls`."""
    topic: _Topic = "keepsight"
    """The start of every topic. Two pipelines on one broker need different ones."""
    discovery_prefix: _Topic = "homeassistant"
    on_delay: NotNegative = 0.0
    """Seconds an object must be there before its sensor turns on. Raise it to ignore what only passes by."""
    off_delay: NotNegative = 5.0
    """Seconds it must be gone before the sensor turns off. Too short, and a long occlusion turns it off and on."""


class WebhookSettings(Section):
    """An address that is sent each event as JSON."""

    url: Annotated[SecretStr, AfterValidator(_web_address)]
    headers: dict[str, SecretStr] = Field(default_factory=dict)
    types: tuple[_EventType, ...] = get_args(_EventType)
    pictures: bool = False
    """Add the event's snapshot as `picture`, a JPEG in base64."""
    timeout: Positive = 5.0
    """Seconds to wait for each answer."""
    retries: Annotated[int, Field(ge=0, le=10)] = 3
    """Further tries for an event that is answered with status 500. Alerts and clears have no such limit."""


class NotifySettings(Section):
    """Phone and chat services, by their Apprise URLs, which are sent each alert with its picture."""

    urls: Annotated[tuple[SecretStr, ...], BeforeValidator(_listed), Field(min_length=1)]
    types: tuple[Literal["alert", "clear"], ...] = ("alert", "clear")


class Address(NamedTuple):
    """One destination of events."""

    key: str
    """Of its bookmark."""
    types: Types
    settings: MqttSettings | WebhookSettings | NotifySettings
    number: int = 1
    """Which of the `urls` of [notify] it is."""


def addresses_of(
    mqtt: MqttSettings | None, webhook: WebhookSettings | None, notify: NotifySettings | None
) -> list[Address]:
    """A destination stays the same one when its headers or the broker's login change."""
    addresses = []
    if mqtt:
        addresses.append(Address(key_of(f"mqtt {mqtt.host} {mqtt.port} {mqtt.topic}"), None, mqtt))
    if webhook:
        addresses.append(Address(key_of(f"webhook {webhook.url.get_secret_value()}"), webhook.types, webhook))
    if notify:
        for number, url in enumerate(notify.urls, start=1):
            addresses.append(Address(key_of(f"notify {url.get_secret_value().strip()}"), notify.types, notify, number))
    return list({address.key: address for address in addresses}.values())


def check_mqtt() -> None:
    """Refuse MQTT settings where the client library is missing, before anything is started."""
    if find_spec("paho") is None:
        raise KeepsightError("[mqtt] needs the `mqtt` extra; install it with: pip install paho-mqtt")
