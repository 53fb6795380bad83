"""Workers and subscribers on other hosts, and peers that are not what they should be."""

import json
import os
import signal
import threading
from pathlib import Path

import msgpack
import pytest
import zmq
from zmq.utils.monitor import recv_monitor_message

from keepsight.engine import KeepsightError
from keepsight.stream.wire.keys import Key, KeyFolder
from keepsight.stream.wire.sockets import LARGEST_MESSAGE
from keepsight.stream.worker import worker as worker_module
from support.cli import keepsight
from support.fake_worker import FakeWorker
from support.hosts import Host, can_make_hosts
from support.pipeline import Program, Run, free_port

SAMPLE_KEYS = Path(__file__).parents[2] / "samples" / "keys-v1"


@pytest.mark.skipif(not can_make_hosts(), reason="needs root and iproute2, to make network namespaces")
def test_remote_workers_give_the_same_records_and_a_wrong_key_gets_nothing(tmp_path, demo_model, walk, undisturbed):
    keys, jobs, events = tmp_path / "keys", "tcp://10.99.0.1:5571", "tcp://10.99.0.1:5570"
    good, revoked = map(Path, keepsight("keys", keys, "attic", "stranger").out.split())
    revoked = revoked.rename(tmp_path / "revoked.key")
    with Host() as home, Host() as attic:
        home.join("10.99.0.1", attic, "10.99.0.2")
        home.throttle("100mbit")  # two seconds for the video, so that a worker can be killed half-way
        arguments = demo_model, walk, "--workers", 0, "--listen", "tcp://*:5571", "--keys", keys, "--publish", events

        def there(*command):
            return Program(tmp_path, *command, prefix=attic.prefix)

        with (
            Run(tmp_path, *arguments, prefix=home.prefix) as run,
            there("worker", "--connect", jobs, "--key", revoked) as stranger,
            there("subscribe", events, "--key", revoked) as eavesdropper,
            there("subscribe", events) as keyless,
        ):
            run.wait_for(lambda: run.log.count("key is not listed") == 2)
            with there("worker", "--connect", jobs, "--key", good) as first:
                first.wait_for(run.frames)
                first.process.kill()
            assert len(run.frames()) < 100
            with there("subscribe", events, "--key", good, "--since", 0) as subscriber:
                subscriber.wait_for(subscriber.output)
                with there("worker", "--connect", jobs, "--key", good):
                    assert run.wait() == 0
                subscriber.wait_for(lambda: subscriber.output() == run.events())
    assert run.comparable() == undisturbed.comparable()
    assert eavesdropper.output() == keyless.output() == [] and "Got the model" not in stranger.log


def test_bad_peers_are_turned_away_and_jpeg_frames_are_searched(tmp_path, demo_model, still, monkeypatch):
    listen = f"tcp://127.0.0.1:{free_port()}"
    with Run(tmp_path, demo_model, still, "--workers", 0, "--listen", listen, "--jpeg", 90) as run:
        monkeypatch.setattr(worker_module, "version", lambda _: "0.0.1")
        with pytest.raises(KeepsightError, match=r"refused this worker: it runs Keepsight '0\.0\.1'.*same release"):
            worker_module.Worker(listen).serve(threading.Event())
        with FakeWorker(listen) as fake, fake.socket.get_monitor_socket(zmq.EVENT_DISCONNECTED) as monitor:
            assert fake.next_job()["encoding"] == "jpeg"
            for garbage in [b"\xc1"], [b"a", b"b", b"c"], [msgpack.packb({"kind": "answer", "job": "x"})]:
                fake.socket.send_multipart(garbage)
            run.wait_for(lambda: run.status()["counters"]["malformed_messages"] == 3)
            fake.socket.send(bytes(LARGEST_MESSAGE + 1))
            assert monitor.poll(30_000) and recv_monitor_message(monitor)["event"] == zmq.EVENT_DISCONNECTED
            fake.socket.disable_monitor()
        with Program(tmp_path, "worker", "--connect", listen) as worker:
            assert run.wait() == 0 and worker.stop(signal.SIGTERM) == 0
    assert [record["frame"] for record in run.frames()] == list(range(25))
    assert [event["label"] for event in run.events("new")] == ["clock"]


def test_a_worker_wants_a_key_or_a_waiver_beyond_loopback(tmp_path):
    assert "give --key" in keepsight("worker", "--connect", "tcp://0.0.0.0:1").complaint
    (tmp_path / "bad.key").write_text("{}")
    assert "not a key file" in keepsight("worker", "--connect", "ipc://x", "--key", tmp_path / "bad.key").complaint


def test_keys_are_private_kept_and_safely_named(tmp_path):
    path = Path(keepsight("keys", tmp_path).out.strip())
    first = path.read_text()
    assert keepsight("keys", tmp_path, "peer", "other").status == 0 and path.read_text() == first
    assert os.stat(path).st_mode & 0o077 == 0
    assert json.loads(first)["pipeline"] == KeyFolder(tmp_path).own_key().public
    assert "cannot name a key file" in keepsight("keys", tmp_path, "../x").complaint


def test_the_first_releases_keys_are_read():
    folder, peer = KeyFolder(SAMPLE_KEYS), Key.load(SAMPLE_KEYS / "peers" / "sample.key")
    assert folder.lists(peer.public) and not folder.lists(peer.pipeline) and folder.own_key().public == peer.pipeline
