"""A real RTSP camera on loopback: MediaMTX, fed by ffmpeg."""

import itertools
import json
import shutil
import socket
import subprocess
import threading
import time
from contextlib import suppress
from fractions import Fraction

import av

from support.pipeline import free_port, wait_until

AVAILABLE = bool(shutil.which("mediamtx") and shutil.which("ffmpeg"))
_QUIET = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)


class RtspCamera:
    """Off until `start`. With a password, it is read as the user `watcher`. A certificate adds `secure_url`."""

    def __init__(self, folder, password=None, transport="tcp", certificate=None):
        self.port = free_port()
        self.url = f"rtsp://{'watcher@' if password else ''}127.0.0.1:{self.port}/door"
        self.server = self.feeder = None
        self._transport = transport
        rtp_port = free_port() // 2 * 2
        reader = {"user": "watcher", "pass": password} if password else {"user": "any"}
        settings = {
            **dict.fromkeys(("rtmp", "hls", "webrtc", "srt", "api", "metrics", "pprof", "playback"), False),
            "rtspTransports": [transport],
            "rtpAddress": f"127.0.0.1:{rtp_port}",
            "rtcpAddress": f"127.0.0.1:{rtp_port + 1}",
            "rtspAddress": f"127.0.0.1:{self.port}",
            "readTimeout": "60s",
            "logLevel": "error",
            "authInternalUsers": [
                {"user": "any", "permissions": [{"action": "publish"}]},
                reader | {"permissions": [{"action": "read"}]},
            ],
            "paths": {"all_others": {}},
        }
        if certificate:
            port, file = free_port(), str(certificate)
            self.secure_url = f"rtsps://127.0.0.1:{port}/door"
            settings |= {"rtspEncryption": "optional", "rtspsAddress": f"127.0.0.1:{port}"}
            settings |= {"rtspServerKey": file, "rtspServerCert": file}
        self._settings = folder / f"mediamtx-{self.port}.yml"
        self._settings.write_text(json.dumps(settings))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()

    def serve(self):
        self.server = subprocess.Popen(["mediamtx", self._settings], **_QUIET)
        wait_until(self._listens, 30)

    def start(self, video):
        self.serve()
        target = f"rtsp://127.0.0.1:{self.port}/door"
        loop = ["ffmpeg", "-re", "-stream_loop", "-1", "-i", video, "-c", "copy"]
        self.feeder = subprocess.Popen([*loop, "-rtsp_transport", self._transport, "-f", "rtsp", target], **_QUIET)

    def stop(self):
        for process in filter(None, (self.feeder, self.server)):
            process.kill()
            process.wait()

    def _listens(self):
        with suppress(OSError), socket.create_connection(("127.0.0.1", self.port)):
            return True


class Stage:
    """Sends a video without B-frames to a server, at 25 fps, so that a change comes on cue and at a known time.

    The frames before `cue` are repeated until `go` is called. Then the rest is sent, and those from `coda` on are
    repeated. Both must be keyframes. `sent` has the time at which each frame last went out.
    """

    def __init__(self, url, video, cue, coda):
        self.sent = {}
        self._going, self._ending = threading.Event(), threading.Event()
        self._thread = threading.Thread(target=self._send, args=(url, video, cue, coda), daemon=True)

    def __enter__(self):
        self._thread.start()
        wait_until(lambda: len(self.sent) > 1, 30)
        return self

    def __exit__(self, *_):
        self._ending.set()
        self._thread.join()

    def go(self):
        self._going.set()

    def _order(self, cue, coda, count):
        while not self._going.is_set():
            yield from range(cue)
        yield from itertools.chain(range(cue, coda), itertools.cycle(range(coda, count)))

    def _send(self, url, video, cue, coda):
        with av.open(str(video)) as file, av.open(url, "w", "rtsp", options={"rtsp_transport": "tcp"}) as server:
            stream = server.add_stream_from_template(file.streams.video[0])
            packets = [(bytes(packet), packet.is_keyframe) for packet in file.demux(video=0) if packet.size]
            began = time.monotonic()
            for tick, number in enumerate(self._order(cue, coda, len(packets))):
                if self._ending.wait(began + tick / 25 - time.monotonic()):
                    return
                packet = av.Packet(packets[number][0])
                packet.stream, packet.is_keyframe, packet.time_base = stream, packets[number][1], Fraction(1, 25)
                packet.pts = packet.dts = tick
                self.sent[number] = time.time()
                server.mux(packet)
