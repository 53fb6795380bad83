"""Readers and what they leave for the capture loop."""

import socket
import time

import av
import numpy as np
import pytest

from keepsight.engine import KeepsightError
from keepsight.stream.capture.camera import Camera, address_of
from keepsight.stream.capture.inbox import CapturedFrame, Inbox, RateCap
from keepsight.stream.capture.pixels import History
from keepsight.stream.capture.player import Player
from keepsight.stream.settings import Painter, SourceSettings
from keepsight.stream.wire.link import Bookmark, FrameCounts, Notice
from support import recordings
from support.pipeline import wait_until
from support.reading import Reading, settings_for

PIXELS = np.zeros((8, 8, 3), np.uint8)


def test_a_live_inbox_keeps_the_newest_frame_and_every_notice():
    inbox = Inbox(live=True, wake=lambda: None)
    inbox.announce(Notice(source="door", type="online"))
    for number in range(5):
        inbox.put(CapturedFrame(number, 0, 0, PIXELS))
    assert inbox.take(frames=False).type == "online" and inbox.take(frames=False) is None
    assert (inbox.take(frames=True).frame, inbox.counts().dropped) == (4, 4)
    inbox.put(CapturedFrame(5, 0, 0, PIXELS))
    inbox.announce(Notice(source="door", type="offline"))
    assert inbox.take(frames=False).type == "offline", "even while no worker is free"


def test_an_inbox_counts_each_frame_once():
    inbox = Inbox(live=True, wake=lambda: None)
    for number in 10, 13, 16:
        inbox.put(CapturedFrame(number, 0, 0, PIXELS))
    inbox.announce(Notice(source="door", type="cut"))
    inbox.take(frames=False)
    inbox.put(CapturedFrame(90, 0, 0, PIXELS))
    inbox.put(CapturedFrame(90, 0, 0, PIXELS, again=True))
    inbox.announce(Notice(source="door", type="offline"))
    while inbox.take(frames=False):
        pass
    assert inbox.counts() == FrameCounts(read=8, dropped=4, skipped=4)


@pytest.mark.parametrize(("cap", "jitter", "kept"), [(None, 0, 250), (5, 0, 50), (10, 0, 100), (25, 0.01, 250)])
def test_the_rate_cap_keeps_its_rate(cap, jitter, kept):
    clocks = np.arange(250) / 25 + np.random.default_rng(0).uniform(-jitter, jitter, 250)
    assert sum(map(RateCap(cap).admits, clocks)) == pytest.approx(kept, abs=1)


def test_a_files_frames_stay_until_results_is_done_and_then_within_the_room():
    frame = np.broadcast_to(np.uint8(0), (10_000, 10_000))  # 100 MB that take no memory
    history = History(sources=1, live=False)
    for serial in range(5):
        history.add(serial, serial, frame, done=-1)
    assert history.find(0)
    history.add(5, 5, frame, done=4)
    assert [number for number in range(6) if history.find(number)] == [4, 5] and history.find(None)[0] == 5


@pytest.mark.parametrize(
    ("source", "address"),
    [
        ({"url": "rtsp://me:a%40b@host/x?y=%20"}, "rtsp://me:a%40b@host/x?y=%20"),
        ({"url": "rtsp://me@host:554/x", "password": "a@b#c%40"}, "rtsp://me:a%40b%23c%2540@host:554/x"),
        ({"url": "http://[::1]/x@y", "username": "a b", "password": "c/d"}, "http://a%20b:c%2Fd@[::1]/x@y"),
    ],
)
def test_a_url_is_used_as_given_and_a_separate_password_is_encoded_once(source, address):
    assert address_of(SourceSettings(**source)) == address


def test_a_restarted_player_goes_on_from_its_bookmark():
    source = SourceSettings(painter=Painter(lambda _: PIXELS, fps=10, seconds=1))
    with Reading(Player, settings_for(source, loop=True), Bookmark(frame=28, clock=2.7, position=0.7)) as reading:
        frames = reading.take(5)[1:]
    assert [(captured.frame, captured.time, captured.position) for captured in frames] == [
        *((28, 2.8, 0.8), (29, 2.9, 0.9), (30, 3.0, 0.0), (31, 3.1, 0.1))
    ]


def test_a_folder_skips_a_damaged_photo_and_an_empty_one_is_refused(tmp_path):
    with pytest.raises(KeepsightError, match="holds no images"):
        Reading(Player, settings_for({"path": tmp_path}))
    for name in "1.ppm", "3.ppm":
        (tmp_path / name).write_bytes(b"P6 1 1 255 abc")
    (tmp_path / "2.ppm").write_bytes(b"damaged")
    with Reading(Player, settings_for({"path": tmp_path})) as reading:
        _, first, second, end = reading.take(4)
    assert (first.frame, second.frame, second.time, end.type) == (0, 2, 0.08, "finished")


def test_a_camera_that_accepts_and_says_nothing_goes_offline():
    with socket.create_server(("127.0.0.1", 0)) as mute:
        source = {"url": f"http://127.0.0.1:{mute.getsockname()[1]}/", "timeout": 0.2}
        with Reading(Camera, settings_for(source)) as reading:
            (notice,) = reading.take(1)
    assert (notice.type, notice.reason) == ("offline", "no answer for 0.2 s")


def test_a_late_keyframe_is_waited_for_and_the_size_may_change(tmp_path):
    def packets(name, **size):
        recordings.record(tmp_path / name, recordings.numbered(30, **size), group=30)
        with av.open(str(tmp_path / name)) as container:
            return [bytes(packet) for packet in container.demux() if packet.size]

    small, large = packets("small.h264"), packets("large.h264", width=192, height=128)
    headers = small[0][: small[0].index(b"\0\0\1\x65")]
    with socket.create_server(("127.0.0.1", 0)) as server:
        source = {"url": f"tcp://127.0.0.1:{server.getsockname()[1]}", "timeout": 10}
        with Reading(Camera, settings_for(source)) as reading, server.accept()[0] as connection:
            connection.sendall(headers)
            wait_until(
                lambda: connection.sendall(b"".join(small[1:]) * 9) or reading.reader.describe()["awaits_keyframe"], 30
            )
            connection.sendall(b"".join(small + large + large))
            online, *frames = reading.take(41)
    assert online.type == "online" and [captured.frame for captured in frames] == list(range(40))
    assert {captured.image.shape for captured in frames} == {(64, 96, 3), (128, 192, 3)}
    assert abs(frames[0].time - time.time()) < 60
