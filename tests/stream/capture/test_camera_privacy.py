"""A camera's login goes to that camera alone, and no other login does."""

import select
import shutil
import socket
import ssl
import subprocess
import threading
from functools import partial
from pathlib import Path

import cv2
import pytest

from keepsight.stream.capture.camera import Camera
from support import rtsp
from support.pipeline import wait_until
from support.reading import Reading, settings_for, take
from support.recordings import numbered, record
from support.web_camera import PASSWORD, USER, web_camera

LOGIN = {"username": USER, "password": PASSWORD}
PLAYLIST = b"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n%s\n#EXT-X-ENDLIST\n"
CHANGED = "its certificate has changed, so no login was sent; if you expected that, delete "


@pytest.fixture(autouse=True)
def state(tmp_path, monkeypatch):
    monkeypatch.delenv("STATE_DIRECTORY", raising=False)
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Holds certificates with their keys. Like a camera's, the two self-signed ones name some other host."""
    folder = tmp_path_factory.mktemp("certificates")
    signed = "-CA authority -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE"
    kinds = {"own": "", "other": "", "authority": "-addext keyUsage=keyCertSign", "trusted": signed, "renewed": signed}
    for name, options in kinds.items():
        command = f"openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN={name} {options}"
        pair = subprocess.run([*command.split(), "-keyout", "-"], cwd=folder, capture_output=True, check=True)
        (folder / name).write_bytes(pair.stdout)
    return folder


@pytest.fixture
def showing(folder, monkeypatch):
    """Gives a server's context for a certificate."""
    monkeypatch.setenv("SSL_CERT_FILE", str(folder / "authority"))

    def context_for(name):
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(folder / name)
        return context

    return context_for


@pytest.fixture(scope="module")
def answers(folder):
    """What each kind of camera answers to each request. Requests asks first, and then FFmpeg."""
    picture = 200, {}, [cv2.imencode(".jpg", next(iter(numbered(1))))[1].tobytes()]
    video = 200, {}, [record(folder / "door.ts", numbered(30)).read_bytes()]
    playlist = 200, {"Content-Type": "application/vnd.apple.mpegurl"}, [PLAYLIST % b"door.ts"]
    moved = 302, {"Location": "/moved"}, []
    return {
        "picture": lambda _: picture,
        "video": lambda _: video,
        "playlist": lambda count: playlist if count < 2 else video,
        "redirect": lambda count: video if count % 2 else moved,
    }


@pytest.mark.parametrize("secure", [False, True], ids=["http", "https"])
@pytest.mark.parametrize("kind", ["picture", "video", "playlist", "redirect"])
def test_a_camera_is_reached_past_any_proxy(answers, showing, monkeypatch, kind, secure):
    logins, heard = [] if kind == "redirect" else ["Basic"], []
    tls = (lambda: showing("own")) if secure else None
    with socket.create_server(("127.0.0.1", 0)) as proxy, web_camera(answers[kind], logins, tls, heard) as url:
        for name in "http_proxy", "https_proxy", "all_proxy", "HTTP_PROXY":
            monkeypatch.setenv(name, f"http://127.0.0.1:{proxy.getsockname()[1]}")
        for name in "no_proxy", "NO_PROXY":
            monkeypatch.delenv(name, raising=False)
        assert take(url, 2, **LOGIN) == ["online", 0]
        assert not select.select([proxy], [], [], 0)[0]
    assert {headers["Host"] for headers in heard} == {url.split("/")[2]}


def test_no_login_comes_from_netrc(answers, tmp_path, monkeypatch):
    (tmp_path / "netrc").write_text("default login me password private\n")
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    with web_camera(answers["redirect"], heard=(heard := [])) as url:
        assert take(url, 1) == ["online"]
    assert not any("Authorization" in headers for headers in heard)


def test_the_login_does_not_follow_a_redirect_to_another_server(answers, showing):
    with (
        web_camera(answers["video"], tls=lambda: showing("other"), heard=(heard := [])) as elsewhere,
        web_camera(lambda _: (302, {"Location": elsewhere}, []), ["Basic"], lambda: showing("own")) as url,
    ):
        assert take(url, 1, **LOGIN) == ["online"]
    assert not any("Authorization" in headers for headers in heard)


def test_no_digest_is_given_to_another_host(answers):
    with web_camera(answers["picture"], ["MD5"], heard=(heard := [])) as elsewhere:
        moved = 302, {"Location": elsewhere.replace("127.0.0.1", "localhost")}, []
        with web_camera(lambda _: moved, ["MD5"]) as url:
            assert "refuses the login" in take(url, 1, **LOGIN)[0]
    assert heard and not any("Authorization" in headers for headers in heard)


@pytest.mark.parametrize("first", ["own", "trusted"])
def test_a_changed_certificate_is_refused_until_it_is_accepted(answers, showing, first):
    shown, heard = [first], []
    with web_camera(answers["picture"], ["Basic"], lambda: showing(shown[-1]), heard) as url:
        assert take(url, 1, **LOGIN, max_fps=0.01) == ["online"]
        shown.append("other")
        heard.clear()
        (reason,) = take(url, 1, **LOGIN)
        assert reason.startswith(CHANGED) and not heard
        Path(reason.removeprefix(CHANGED)).unlink()
        assert take(url, 1, **LOGIN) == ["online"]


def test_a_trusted_certificate_may_replace_any_other(answers, showing):
    shown = []
    with web_camera(answers["picture"], ["Basic"], lambda: showing(shown[-1])) as url:
        for name in "own", "trusted", "renewed":
            shown.append(name)
            assert take(url, 1, **LOGIN, max_fps=0.01) == ["online"]


@pytest.mark.parametrize(("kind", "honest_answers"), [("video", 1), ("playlist", 2)])
def test_each_of_ffmpegs_connections_is_checked(answers, showing, kind, honest_answers):
    counts = []

    def answer(count):
        counts.append(count)
        return answers[kind](count)

    with web_camera(answer, ["Basic"], lambda: showing("own" if len(counts) < honest_answers else "other")) as url:
        assert take(url, 1, **LOGIN)[0].startswith(CHANGED)
    assert len(counts) == honest_answers


def test_a_camera_that_comes_back_with_another_certificate_is_explained(showing, caplog):
    heard = []
    with (
        web_camera(lambda _: (503, {}, []), (), lambda: showing("other" if heard else "own"), heard) as url,
        Reading(Camera, settings_for({"url": url})) as reading,
    ):
        assert "503" in reading.take(1)[0].reason
        wait_until(lambda: CHANGED in caplog.text, 30)


def test_only_a_trusted_certificate_serves_where_none_can_be_remembered(answers, showing, tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("STATE_DIRECTORY", str(tmp_path / "file"))
    for name, outcome in ("trusted", "online"), ("own", "name a writable folder"):
        with web_camera(answers["picture"], tls=partial(showing, name)) as url:
            assert outcome in take(url, 1)[0]


def test_failures_through_the_relay_name_their_cause():
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        assert take(f"rtsps://127.0.0.1:{deaf.getsockname()[1]}/", 1) == ["Connection refused"]
    assert "check the address" in take("rtsps://127.0.0.1:port/", 1)[0]


def test_an_rtsp_redirect_takes_the_login_to_no_unknown_certificate(showing):
    def redirect():
        with camera.accept()[0] as connection, connection.makefile() as lines:
            sequence = next(line for line in lines if line.startswith("CSeq")).strip()
            target = f"rtsps://127.0.0.1:{elsewhere.getsockname()[1]}/door"
            connection.sendall(f"RTSP/1.0 302 Moved\r\n{sequence}\r\nLocation: {target}\r\n\r\n".encode())

    with socket.create_server(("127.0.0.1", 0)) as camera, socket.create_server(("127.0.0.1", 0)) as elsewhere:
        threading.Thread(target=redirect, daemon=True).start()
        elsewhere.settimeout(30)
        with (
            Reading(Camera, settings_for({"url": f"rtsp://127.0.0.1:{camera.getsockname()[1]}/door", **LOGIN})),
            showing("other").wrap_socket(elsewhere.accept()[0], server_side=True) as connection,
        ):
            assert connection.recv(100) == b""


@pytest.mark.skipif(not rtsp.AVAILABLE, reason="needs mediamtx and ffmpeg")
def test_rtsps_is_read_until_its_certificate_changes(folder, tmp_path):
    login = {"username": "watcher", "password": "sesame"}
    with rtsp.RtspCamera(tmp_path, "sesame", certificate=shutil.copy(folder / "own", tmp_path / "shown")) as camera:
        camera.start(record(tmp_path / "door.mp4", numbered(30), options={"bf": "0", "g": "5"}))
        wait_until(lambda: take(camera.secure_url, 1, **login) == ["online"], 30)
        assert "check the user name" in take(camera.secure_url, 1, username="watcher", password="wrong")[0]
        camera.stop()
        shutil.copy(folder / "other", tmp_path / "shown")
        camera.serve()
        wait_until(lambda: take(camera.secure_url, 1, **login)[0].startswith(CHANGED), 30)
