"""A real Ray cluster of two nodes. Ray probes outside addresses, so it runs on a host that has only loopback."""

import os
import secrets
import shutil
import signal
import subprocess
import sys
import tempfile
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

import pytest

from keepsight.stream.worker import cluster
from support.cli import keepsight
from support.hosts import Host, can_make_hosts
from support.pipeline import Program, Run, free_port, wait_until

ADDRESS = "127.0.0.1:6379"
QUIET = os.environ | {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_enable_worker_prestart": "0",
    "RAY_prestart_worker_first_driver": "0",
    "RAY_AUTH_MODE": "token",
    "RAY_AUTH_TOKEN": secrets.token_hex(),
}


def start_node(host, log, *arguments):
    small = "--num-cpus=1", "--object-store-memory=80000000", "--node-ip-address=127.0.0.1", "--disable-usage-stats"
    small += ("--include-log-monitor=false",)
    command = [*host.prefix, sys.executable, "-m", "ray.scripts.scripts", "start", "--block", *small, *arguments]
    with open(log, "wb") as output:
        node = subprocess.Popen(command, env=QUIET | {"PYTHONUNBUFFERED": "1"}, stdout=output, stderr=output)
    wait_until(lambda: "block forever" in log.read_text() or node.poll() is not None, explain=log.read_text)
    assert node.poll() is None, log.read_text()
    return node


def family(pid):
    children = " ".join(path.read_text() for path in Path(f"/proc/{pid}/task").glob("*/children")).split()
    return [pid, *(relative for child in children for relative in family(int(child)))]


@pytest.mark.skipif(not (find_spec("ray") and can_make_hosts()), reason="needs the ray extra, root and iproute2")
@pytest.mark.timeout(600)
def test_ray_gives_the_same_records_and_rows_though_a_node_is_killed(tmp_path, demo_model, walk, still, undisturbed):
    recordings = tmp_path / "recordings"
    recordings.mkdir()
    for video in walk, still:
        shutil.copy(video, recordings)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as short_path, Host() as host:
        head = "--head", "--include-dashboard=false", "--no-monitor", f"--temp-dir={short_path}"
        start_node(host, tmp_path / "head", *head)
        second = start_node(host, tmp_path / "second", f"--address={ADDRESS}")
        there = {"prefix": host.prefix, "env": QUIET}

        search = "find", demo_model, recordings, "--json", "-o", tmp_path / "found"
        with Program(tmp_path, *search, "--ray", ADDRESS, **there) as find:
            assert find.wait() == 0, find.log

        arguments = "--ray", ADDRESS, "--workers", 2, "--publish", f"ipc://{short_path}/out", "--wait-for-subscriber"
        with Run(tmp_path, demo_model, walk, *arguments, **there) as run:
            run.start_slowly(workers=2)
            victims = family(second.pid)
            assert sum(worker["pid"] in victims for worker in run.status()["workers"]) == 1
            for pid in victims:
                with suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
            assert run.wait() == 0 and "left" in run.log
    assert run.comparable() == undisturbed.comparable()

    def rows(records):
        return [record | {"thumbnail": None} for record in records]

    assert rows(find.output()) == rows(keepsight(*search).records) != []


@pytest.mark.parametrize(
    ("installed", "address", "complaint"),
    [(False, "auto", "pip install ray"), (True, "head", "not a Ray address"), (True, "127.0.0.1:{}", "no Ray cluster")],
)
def test_a_cluster_that_cannot_be_had_is_refused(demo_model, still, monkeypatch, installed, address, complaint):
    monkeypatch.setattr(cluster, "find_spec", lambda _: installed or None)
    arguments = demo_model, still, "--no-viewer", "--ray", address.format(free_port())
    assert complaint in keepsight("run", *arguments).complaint


def test_ray_is_loaded_only_when_it_is_used():
    check = "import sys, keepsight.tools.launch.launch, keepsight.stream.worker.worker; assert 'ray' not in sys.modules"
    assert subprocess.run([sys.executable, "-P", "-c", check]).returncode == 0
