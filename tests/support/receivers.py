"""Servers on loopback that the bridges deliver to."""

import json
import os
import shutil
import socket
import subprocess
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from support.pipeline import free_port, wait_until

MOSQUITTO = shutil.which("mosquitto", path=os.pathsep.join([os.environ["PATH"], "/usr/sbin"]))


@contextmanager
def web_server(answer=lambda _: 200):
    """Yield its host and port, and the (JSON, headers) posted so far. `answer` gives each status; None hangs up.

    A body that is a JPEG is given as bytes.
    """
    posts = []

    class Receiver(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            body = body if body.startswith(b"\xff\xd8") else json.loads(body)
            posts.append((body, self.headers))
            if status := answer(body):
                self.send_response(status)
                self.end_headers()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Receiver) as server:
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        yield f"127.0.0.1:{server.server_port}", posts
        server.shutdown()


class Broker:
    """A broker that forgets everything when it stops, and a client that plays Home Assistant."""

    def __init__(self, folder):
        if not MOSQUITTO:
            pytest.skip("Mosquitto is not installed (apt install mosquitto)")
        self._mqtt = pytest.importorskip("paho.mqtt.client")
        self.port = free_port()
        self.heard = []
        self._settings = folder / "mosquitto.conf"
        self._settings.write_text(f"listener {self.port} 127.0.0.1\nallow_anonymous true\n")
        self._process = None

    def start(self):
        self._process = subprocess.Popen([MOSQUITTO, "-c", self._settings], stderr=subprocess.DEVNULL)
        wait_until(self._listens)
        self.heard.clear()
        self.client = self._mqtt.Client(self._mqtt.CallbackAPIVersion.VERSION2)
        self.client.on_message = lambda _, __, message: self.heard.append((message.topic, _text_of(message)))
        self.client.connect("127.0.0.1", self.port)
        self.client.subscribe("#")
        self.client.loop_start()

    def close(self):
        if self._process:
            self.client.disconnect()
            self._process.terminate()
            self._process.wait()

    def history(self, topic):
        return [payload for heard, payload in self.heard if heard == topic]

    def says(self, topic, payload):
        return self.history(topic)[-1:] == [payload]

    def sensors(self):
        configs = [json.loads(payload) for topic, payload in dict(self.heard).items() if "config" in topic and payload]
        return {config["name"]: config for config in configs}

    def _listens(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0


def _text_of(message):
    return message.payload if message.topic.endswith("/image") else message.payload.decode()
