import socket

import pytest

from keepsight.engine import KeepsightError
from keepsight.tools.viewer.access import TOKEN_VARIABLE, Access, ViewerSettings, check_viewer


@pytest.fixture(autouse=True)
def no_token_from_outside(monkeypatch):
    monkeypatch.delenv(TOKEN_VARIABLE, raising=False)


@pytest.mark.parametrize("address", ["127.0.0.1:8570", "localhost:80", "[::1]:8570"])
def test_loopback_needs_no_token(address):
    assert not Access.parse(address, None, insecure=False).watch_only


@pytest.mark.parametrize("address", ["0.0.0.0:8570", "[::]:8570", "porch.example:8570"])
def test_beyond_loopback_needs_a_token_or_only_shows(address):
    with pytest.raises(KeepsightError, match=f"{TOKEN_VARIABLE}.*--insecure"):
        Access.parse(address, None, insecure=False)
    assert Access.parse(address, None, insecure=True).watch_only
    assert not Access.parse(address, "sesame", insecure=False).watch_only


def test_the_token_may_come_from_the_environment_and_is_not_shown(monkeypatch):
    monkeypatch.setenv(TOKEN_VARIABLE, "sésame")
    access = Access.parse("0.0.0.0:8570", None, insecure=False)
    assert access.accepts_token("sésame")
    assert not access.accepts_token("sesame")
    assert "sésame" not in repr(access) + access.cookie


@pytest.mark.parametrize("address", ["8570", "localhost", ":8570", "localhost:http", "localhost:70000", ""])
def test_a_malformed_address_is_explained(address):
    with pytest.raises(KeepsightError, match="HOST:PORT"):
        Access.parse(address, None, insecure=False)


@pytest.mark.parametrize(
    ("listening", "token", "header", "accepted"),
    [
        ("127.0.0.1", None, "127.0.0.1:8570", True),
        ("127.0.0.1", None, "LOCALHOST:9000", True),  # through an SSH tunnel
        ("127.0.0.1", None, "[::1]:8570", True),
        ("127.0.0.1", None, "other.example:8570", False),
        ("127.0.0.1", None, "127.0.0.1.other.example", False),
        ("127.0.0.1", None, "192.0.2.7:8570", False),
        ("127.0.0.1", None, "[", False),
        ("127.0.0.1", "sesame", "porch.example", True),  # behind a reverse proxy
        ("0.0.0.0", None, "192.0.2.7:8570", True),
        ("0.0.0.0", None, "other.example:8570", False),
    ],
)
def test_host_names(listening, token, header, accepted):
    assert Access(listening, 8570, token).accepts_host(header) == accepted


def test_a_busy_port_is_named():
    with socket.create_server(("127.0.0.1", 0)) as holder:
        address = f"127.0.0.1:{holder.getsockname()[1]}"
        with pytest.raises(KeepsightError, match=f"{address}.*in use.*--viewer"):
            check_viewer(ViewerSettings(address=address), insecure=False)
