"""Decoding only keyframes while the picture is still."""

import av
import numpy as np
import pytest

from keepsight.stream.capture.decoding import Arrival, StreamDecoder
from keepsight.stream.capture.inbox import CapturedFrame, Inbox
from keepsight.stream.capture.recorder import ClipBuffer
from keepsight.stream.media.upright import Upright
from keepsight.stream.settings import StorageSettings
from keepsight.stream.wire.link import Clip
from support.recordings import RATE, record

GROUP = 25
WALL = np.kron(np.random.default_rng(0).integers(60, 120, (30, 40, 3), np.uint8), np.ones((8, 8, 1), np.uint8))
CONSTANT_RATE = {"x264-params": "bitrate=400:vbv-maxrate=400:vbv-bufsize=100:filler=1:qpmin=25", "crf": "-1", "bf": "0"}


def scene(count, visit=(), ticking=False, walking=False):
    for number in range(count):
        image = WALL.copy()
        if number in visit:
            left = 100 + 5 * (number - visit[0]) * walking
            image[100:160, left : left + 60] = np.random.default_rng(number * walking).integers(200, 255, (60, 60, 3))
        if ticking:
            image[4:14, 4:12] = 60 * (number // GROUP % 4)
        yield image


def watch(path, is_needed=lambda number: False, rate=RATE):
    """For each frame that is given, return its number, that of the packet that brought it, and if the visitor shows."""
    given, number = [], -1
    with av.open(path) as container:
        stream = container.streams.video[0]
        decoder = StreamDecoder(stream.codec_context, Upright(stream), is_needed and (lambda: is_needed(count)))
        for count, packet in enumerate(packet for packet in container.demux(stream) if packet.size):
            for frame in decoder.take(packet, Arrival(1000 + count / rate, count / rate)):
                number += 1 + frame.skipped
                assert frame.arrival.clock * rate == pytest.approx(number, abs=3.3), "numbers and times stay true"
                image = frame.to_pixels()
                assert np.abs(image[180:].astype(int) - WALL[180:]).mean() < 8, "no frame is smeared"
                given.append((number, count, image[100:160].max() > 180))
    return given


def first_sight(given):
    return next((number, count) for number, count, shows in given if shows)


@pytest.mark.parametrize(
    ("codec", "options"), [("libx264", {"bf": "0"}), ("libx264", {"bf": "2"}), ("libx265", {}), ("mpeg4", {})], ids=str
)
def test_a_still_picture_gives_keyframes_and_an_arrival_has_its_true_time(tmp_path, codec, options):
    video = record(tmp_path / "a.mkv", scene(150, range(102, 150)), codec=codec, group=GROUP, options=options)
    given = watch(video)
    assert len([number for number, _, _ in given if 30 < number < 97]) <= 3
    number, count = first_sight(given)
    assert 99 <= number <= 106 and count <= 102 + GROUP


def test_at_a_constant_bit_rate_the_next_keyframe_tells(tmp_path):
    given = watch(record(tmp_path / "a.mkv", scene(200, range(104, 200)), group=GROUP, options=CONSTANT_RATE))
    number, count = first_sight(given)
    assert 104 <= number <= 105 and count <= 125
    assert [number for number, _, _ in given if number >= 150] == [150, 175], "it rests again, with the visitor in view"


def test_a_visit_between_keyframes_shows_in_the_packets_sizes(tmp_path):
    video = record(tmp_path / "a.mkv", scene(125, range(83, 95), walking=True), group=GROUP, options={"bf": "0"})
    assert first_sight(watch(video)) == (83, 83)


def test_a_clock_in_the_picture_does_not_keep_it_awake(tmp_path):
    given = watch(record(tmp_path / "a.mkv", scene(200, range(180, 200), True), group=GROUP, options=CONSTANT_RATE))
    assert [number for number, _, _ in given if 100 <= number <= 175] == [100, 125, 150, 175]


def test_every_frame_is_given_while_it_is_needed_or_if_resting_is_off(tmp_path):
    video = record(tmp_path / "a.mkv", scene(125), group=GROUP, options={"bf": "0"})
    numbers = [number for number, _, _ in watch(video, lambda count: 60 <= count < 90)]
    assert set(range(60, 101)) <= set(numbers) and numbers[-1] == 100 and 40 not in numbers
    assert len(watch(video, None)) == 125


def test_a_still_picture_is_not_decoded_for_workers_that_are_behind():
    inbox = Inbox(live=True, wake=lambda: None)
    inbox.put(CapturedFrame(0, 0, 0, WALL))
    assert not inbox.wants_every_frame()
    assert inbox.take(frames=True) and inbox.wants_every_frame()


def test_a_reader_that_has_fallen_behind_still_comes_to_rest(tmp_path):
    given = watch(record(tmp_path / "a.mkv", scene(100), group=GROUP, options={"bf": "0"}), rate=RATE / 10)
    assert [number for number, _, _ in given if number >= 25] == [25, 50, 75]


def test_a_camera_with_rare_keyframes_never_rests(tmp_path):
    assert len(watch(record(tmp_path / "a.mkv", scene(320), group=150, options={"bf": "0"}))) == 320


def test_a_clip_has_its_lead_in_and_its_end_across_a_rest():
    clips = []
    buffer = ClipBuffer(StorageSettings(seconds_before=3, seconds_after=1), lambda _, frames: clips.append(frames))
    for clock in 0, 2, 4, 6:
        buffer.observe(CapturedFrame(0, clock, clock, WALL, after_rest=True))
    for closing in False, True:
        buffer.mark(Clip(source="door", stem="a", clock=6, closing=closing))
    buffer.observe(CapturedFrame(0, 8, 8, WALL, after_rest=True))
    clocks = [frame.clock for frame in clips[0]]
    assert (clocks[0], clocks[-1]) == pytest.approx((3, 7), abs=0.1) and max(np.diff(clocks)) < 0.1
