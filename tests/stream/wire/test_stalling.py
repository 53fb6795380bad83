"""A subscriber that stops reading for longer than any timeout."""

import json
import subprocess
import time

import zmq

from keepsight.stream.wire.codec import pack, topic
from keepsight.stream.wire.sockets import bind, notice_dead_peers, open_socket
from support.pipeline import PATIENCE, PROGRAM

STALL_SECONDS = 14  # a peer that has vanished is given up after ten


def test_a_subscriber_whose_output_nobody_reads_survives_and_reports_the_gap():
    def heartbeat(frames, state):
        status = {"v": 1, "run": "a", "requests": endpoint, "state": state}
        publisher.send_multipart([topic("status"), pack(status | {"sources": [{"name": "door", "frames": frames}]})])

    with open_socket(zmq.XPUB) as publisher:
        notice_dead_peers(publisher)
        publisher.sndhwm = 0
        endpoint = bind(publisher, "tcp://127.0.0.1:*")
        command = [*PROGRAM, "subscribe", endpoint, "--frames", "--until-stopped"]
        subscriber = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
        try:
            for _ in "frame", "status":
                assert publisher.poll(1000 * PATIENCE) and publisher.recv()
            heartbeat(0, "running")
            for frame in range(5000):  # more than the pipe and the subscriber's queue hold
                record = {"source": "door", "frame": frame, "time": frame / 25, "detections": []}
                publisher.send_multipart([topic("frame", "door"), pack(record)])
            time.sleep(STALL_SECONDS)
            heartbeat(5007, "stopped")
            out, log = subscriber.communicate(timeout=30)
        finally:
            subscriber.kill()
    assert subscriber.returncode == 0, log
    assert [json.loads(line)["frame"] for line in out.splitlines()] == list(range(5000))
    assert "Missed 7 frame records" in log
