"""Nothing leaves the machine unasked. Cameras have their own tests."""

import os
import re
import select
import shutil
import socket
import subprocess
import sys
from pathlib import Path
from unittest import mock

import pytest

from keepsight.engine import KeepsightError, tutor
from keepsight.stream.media.video import VideoFile
from keepsight.stream.worker import cluster
from keepsight.tools.bridges.notify import Recipient
from support.pipeline import Run, free_port
from support.receivers import web_server
from support.recordings import numbered, record
from support.web_camera import web_camera

ROOT = Path(__file__).parent.parent
WITH_STAND_INS = """
import builtins, os, sys
from unittest.mock import MagicMock

os.environ = {}  # what the product sees; the process keeps its own
real_import = builtins.__import__

def stand_in(name, scope=None, local=None, members=(), level=0):
    if level or name.partition(".")[0] not in ("onnxruntime", "huggingface_hub", "onnx", "safetensors"):
        return real_import(name, scope, local, members, level)
    print(name, *(f"{key}={value}" for key, value in os.environ.items()))
    return MagicMock()

builtins.__import__ = stand_in
import keepsight.engine.tutor.network
"""


@pytest.fixture
def proxy():
    """Yields the settings of a user who has a proxy, and checks that the proxy heard nothing."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        address = f"http://127.0.0.1:{server.getsockname()[1]}"
        yield {"http_proxy": address, "HTTP_PROXY": address, "no_proxy": "", "NO_PROXY": ""}
        assert not select.select([server], [], [], 0)[0]


@pytest.fixture
def netrc(tmp_path):
    (tmp_path / "netrc").write_text("default login me password private\n")
    return {"NETRC": str(tmp_path / "netrc")}


def test_telemetry_is_off_before_its_libraries_are_imported():
    lines = subprocess.check_output([sys.executable, "-c", WITH_STAND_INS], text=True).splitlines()
    seen = {name: set(variables) for name, *variables in map(str.split, lines)}
    assert "ORT_DISABLE_TELEMETRY=1" in seen["onnxruntime"]
    assert {"HF_HUB_DISABLE_TELEMETRY=1", "HF_HUB_DISABLE_XET=1"} <= seen["huggingface_hub"]


def test_only_the_tutors_package_imports_those_libraries():
    files = [path for folder in ("engine", "stream", "tools") for path in (ROOT / folder).rglob("*.py")]
    users = [path for path in files if re.search(r"(import|from) (onnxruntime|huggingface_hub)", path.read_text())]
    assert {path.parent for path in users} == {ROOT / "engine" / "tutor"}


@pytest.mark.skipif(not tutor.is_installed(), reason="needs the tutor extra")
def test_the_hub_gets_no_token(tmp_path):
    with web_camera(lambda _: (404, {}, []), heard=(heard := [])) as url:
        hub = {"HF_ENDPOINT": url.partition("/picture")[0], "HF_HOME": str(tmp_path), "HF_TOKEN": "hf_private"}
        hub |= {"HF_HUB_DISABLE_TELEMETRY": "1", "ORT_DISABLE_TELEMETRY": "1"}
        code = "from keepsight.engine.tutor.weights import _download; _download()"
        outcome = subprocess.run([sys.executable, "-c", code], env=hub, capture_output=True, text=True)
    assert "cannot download" in outcome.stderr
    assert heard and not any("Authorization" in headers for headers in heard)


def test_ray_is_advised_and_joined_without_usage_statistics(monkeypatch):
    monkeypatch.setattr(cluster, "find_spec", lambda _: True)
    with pytest.raises(KeepsightError, match=r"`ray start .*--disable-usage-stats`"):
        cluster._check_cluster(f"127.0.0.1:{free_port()}")
    monkeypatch.setitem(sys.modules, "ray", mock.Mock())
    monkeypatch.setenv("RAY_USAGE_STATS_ENABLED", "1")
    with cluster._joined("127.0.0.1:1"):
        assert os.environ["RAY_USAGE_STATS_ENABLED"] == "0"
    pages = [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]
    advice = [line for page in pages for line in re.findall("ray start.*", page.read_text())]
    assert advice and all("--disable-usage-stats" in line for line in advice)


def test_a_phones_service_gets_no_login_from_netrc_and_a_proxy_nothing_unencrypted(proxy, netrc):
    pytest.importorskip("apprise")
    with mock.patch.dict(os.environ, proxy | netrc), web_server() as (address, posts):
        assert Recipient(1, f"json://{address}/sesame").tell("Title", "Text", b"") is None
    assert ["Authorization" in headers for _, headers in posts] == [False]


@pytest.mark.parametrize(
    "text",
    ["#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{}/a.ts\n#EXT-X-ENDLIST\n", "ffconcat version 1.0\nfile {}/a.ts\n"],
)
@pytest.mark.parametrize("name", ["list.m3u8", "list.mp4"])
def test_a_playlist_on_disk_leads_to_no_url(tmp_path, proxy, text, name):
    (tmp_path / name).write_text(text.format(proxy["http_proxy"]))
    with pytest.raises(KeepsightError, match=name):
        VideoFile(tmp_path / name)


@pytest.mark.skipif(not shutil.which("strace"), reason="needs strace")
def test_a_run_on_a_file_stays_on_loopback_and_its_webhook_ignores_the_environment(tmp_path, demo_model, proxy, netrc):
    video, trace, settings = record(tmp_path / "door.mp4", numbered(5)), tmp_path / "trace", tmp_path / "settings.toml"
    strace = "strace", "-f", "--seccomp-bpf", "-e", "trace=bind,connect,sendto,sendmsg,sendmmsg", "-s", "0", "-o", trace
    with web_server() as (address, posts):
        settings.write_text(f'[webhook]\nurl = "http://{address}/"\ntypes = ["online"]')
        options = "--config", settings, "--viewer", f"127.0.0.1:{free_port()}", "--data", tmp_path / "data"
        with Run(tmp_path, demo_model, video, *options, prefix=strace, env=os.environ | proxy | netrc) as run:
            assert run.wait() == 0, run.log
    assert ["Authorization" in headers for _, headers in posts] == [False]
    reached = re.findall(r'sa_family=AF_INET6?, sin6?_port=htons\((\d+)\)[^"]*"([^"]*)"', trace.read_text())
    assert reached and all(host in ("127.0.0.1", "::1") and port != "53" for port, host in reached)
