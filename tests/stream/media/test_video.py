from datetime import UTC, datetime
from fractions import Fraction

import av
import cv2
import numpy as np
import pytest

from keepsight.engine import KeepsightError
from keepsight.stream.media import video as video_module
from keepsight.stream.media.timeline import Timeline
from keepsight.stream.media.video import VideoFile
from support.recordings import RATE, number_of, numbered, record

COUNT = 40
EVEN_TIMES = [number / RATE for number in range(COUNT)]
KINDS = {
    "plain.mp4": {},
    "plain.mov": {},
    "plain.mkv": {},
    "plain.ts": {},
    "raw.h264": {},
    "h264.avi": {},
    "mpeg4.avi": {"codec": "mpeg4"},
    "mjpeg.avi": {"codec": "mjpeg", "pixels": "yuvj420p"},
    "vp9.webm": {"codec": "libvpx-vp9"},
    "hevc.mp4": {"codec": "libx265"},
    "hevc-10-bit.mkv": {"codec": "libx265", "pixels": "yuv420p10le"},
    "open-groups.mp4": {"options": {"x264-params": "open-gop=1:b-adapt=0"}},
    "bt709.mp4": {"colours": 1},
    "sound-first.mp4": {"sound": 4},
    "sound-first.mkv": {"sound": 4},
    "sound-first.flv": {"sound": 4},
    "late.mkv": {"times": [900 + time for time in EVEN_TIMES]},
    "late.mp4": {"times": [900 + time for time in EVEN_TIMES]},
    "late.ts": {"times": [900 + time for time in EVEN_TIMES]},
    "fragments.mp4": {"muxer": {"movflags": "frag_keyframe+empty_moov"}},
    "Überblick 100%d a=b rtsp:杯.MP4": {"format": "mp4"},
}


def read(path, **stretch):
    with VideoFile(path) as video:
        return list(video.frames(**stretch)), video.damage


def check(frames, numbers):
    assert [frame.index for frame in frames] == list(numbers)
    assert [number_of(frame.image) for frame in frames] == list(numbers)
    assert [frame.time for frame in frames] == pytest.approx([number / RATE for number in numbers], abs=1e-3)


@pytest.mark.parametrize("name", KINDS)
def test_every_kind_of_file_gives_the_same_frames_from_any_start(tmp_path, name):
    path = record(tmp_path / name, numbered(COUNT), **KINDS[name])
    frames, damage = read(path)
    check(frames, range(COUNT))
    assert damage is None
    assert np.abs(frames[0].image.astype(int) - next(numbered(1)))[4:24, 4:16].max() < 8
    with VideoFile(path) as video:
        for first in (28, 9, 20, 39):
            check(list(video.frames(start=first / RATE - 0.01)), range(first, COUNT))
        check(list(video.frames(start=0.5, stop=1.2, every=5)), [15, 20, 25])
        assert list(video.frames(start=60)) == []
        assert video.damage is None


@pytest.mark.parametrize("name", ["plain.mp4", "late.mkv", "late.mp4", "plain.ts", "raw.h264", "hevc.mp4"])
def test_keyframes_keep_their_times_after_a_leap(tmp_path, name):
    with VideoFile(record(tmp_path / name, numbered(COUNT), **KINDS[name])) as video:
        keyframes = [video.keyframe(group) for group in video.groups(start=0.9)]
        assert video.damage is None
    assert [number_of(frame.image) for frame in keyframes] == ([20, 30] if video.seekable else [0, 10, 20, 30])
    assert [frame.time for frame in keyframes] == pytest.approx([number_of(frame.image) / RATE for frame in keyframes])


def test_a_file_trimmed_between_keyframes_begins_at_the_cut(tmp_path):
    times = [time - 3 / RATE for time in EVEN_TIMES]
    with VideoFile(record(tmp_path / "trimmed.mp4", numbered(COUNT), times=times)) as video:
        firsts = [next(video.frames()), *(video.keyframe(next(video.groups(start))) for start in (0, 0.9))]
    assert [(number_of(frame.image), frame.time) for frame in firsts] == [(3, 0), (3, 0), (20, 17 / RATE)]


def test_a_file_with_one_keyframe_is_read_in_bounded_groups(tmp_path, monkeypatch):
    monkeypatch.setattr(video_module, "_MOST_GROUP_BYTES", 200)
    path = record(tmp_path / "long.mp4", numbered(COUNT), group=999)
    with VideoFile(path) as video:
        assert len(list(video.groups())) > 2
    check(read(path, start=1.39)[0], range(35, COUNT))


@pytest.mark.parametrize(("turn", "stored"), [(0, 0), (90, -1), (180, 2), (-90, 1)])
def test_phone_video_comes_out_upright(tmp_path, turn, stored):
    upright = next(numbered(1))
    frames, _ = read(record(tmp_path / "phone.mp4", [np.rot90(upright, stored).copy()] * 2, turn=turn))
    assert frames[0].image.flags.c_contiguous
    assert np.abs(frames[0].image.astype(int) - upright).mean() < 4


@pytest.mark.parametrize("turn", [0, 90, 180, -90])
@pytest.mark.parametrize("flips", [(True, False), (False, True)])
def test_mirrored_video_comes_out_as_a_player_shows_it(tmp_path, turn, flips):
    stored = next(numbered(1))
    frames, _ = read(record(tmp_path / "selfie.mov", [stored] * 2, turn=turn, flips=flips))
    shown = np.flip(np.rot90(stored, turn // 90), axis=1 if flips[0] else 0)
    assert np.abs(frames[1].image.astype(int) - shown).mean() < 4


def test_odd_sizes_and_pixels_that_are_not_square(tmp_path):
    odd, _ = read(record(tmp_path / "odd.webm", numbered(3, 97, 65), codec="libvpx-vp9"))
    assert odd[0].image.shape == (65, 97, 3)
    squeezed = [cv2.resize(image, (72, 64)) for image in numbered(3)]
    wide, _ = read(record(tmp_path / "wide.mp4", squeezed, stretch=Fraction(4, 3)))
    assert np.abs(wide[0].image.astype(int) - next(numbered(1))).mean() < 4


@pytest.mark.parametrize("name", ["varying.mp4", "varying.mkv"])
def test_a_varying_frame_rate_keeps_its_times(tmp_path, name):
    times = [0, 0.04, 0.1, 0.5, 0.52, 30, 30.04]
    frames, damage = read(record(tmp_path / name, numbered(len(times)), times=times))
    assert [frame.time for frame in frames] == pytest.approx(times)
    assert damage is None


@pytest.mark.parametrize("second_start", [0, 5000])
def test_joined_recordings_run_on_through_a_jump_of_the_clock(tmp_path, second_start):
    images = list(numbered(COUNT))
    first = record(tmp_path / "first.ts", images[:20], times=[100 + time for time in EVEN_TIMES])
    second = record(tmp_path / "second.ts", images[20:], times=[second_start + time for time in EVEN_TIMES])
    joined = tmp_path / "joined.ts"
    joined.write_bytes(first.read_bytes() + second.read_bytes())
    check(read(joined)[0], range(COUNT))
    check(read(joined, start=1.3)[0], range(33, COUNT))


def test_a_size_that_changes_half_way(tmp_path):
    halves = [record(tmp_path / f"{width}.h264", numbered(5, width)) for width in (96, 128)]
    (tmp_path / "both.h264").write_bytes(b"".join(half.read_bytes() for half in halves))
    assert [frame.image.shape[1] for frame in read(tmp_path / "both.h264")[0]] == [96] * 5 + [128] * 5


@pytest.mark.parametrize(
    ("stamps", "times"),
    [
        ([None, None, None], [0, 0.1, 0.2]),
        ([7, None, 7.2, 7.5], [0, 0.1, 0.2, 0.5]),
        ([7, 7, 7, 7.3], [0, 0.1, 0.2, 0.3]),
        ([7, 7.2, 1, 1.2], [0, 0.2, 0.3, 0.5]),
        ([0, 5, 500, 500.2], [0, 5, 5.1, 5.3]),
    ],
)
def test_timestamps_are_repaired(stamps, times):
    timeline = Timeline(rate=10, clock_may_reset=True)
    assert [timeline.advance(stamp) for stamp in stamps] == list(enumerate(times))


@pytest.mark.parametrize("name", ["cut.mp4", "cut.mkv", "cut.avi", "cut.ts", "cut.h264"])
def test_a_truncated_file_gives_its_good_frames_and_a_warning(tmp_path, caplog, name):
    noise = np.random.default_rng(1).integers(0, 255, (COUNT, 64, 96, 3), np.uint8)
    path = record(tmp_path / name, noise, muxer={"movflags": "faststart"} if name == "cut.mp4" else {})
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 3 // 5 + 57])
    frames, damage = read(path)
    assert 18 <= len(frames) <= 26
    assert damage is not None
    assert [record.levelname for record in caplog.records if name in record.getMessage()] == ["WARNING"]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("missing.mp4", None, "No such file"),
        ("empty.mp4", b"", "not a video"),
        ("junk.mp4", b"not a video at all" * 99, "not a video"),
        ("notes.txt", b"some notes\n" * 400, "video"),
        ("junk.h264", b"not a video at all" * 99, "check that it plays"),
    ],
)
def test_an_unreadable_file_is_named(tmp_path, name, content, cause):
    if content is not None:
        (tmp_path / name).write_bytes(content)
    with pytest.raises(KeepsightError, match=f"{name}.*{cause}"):
        read(tmp_path / name)


def test_sound_alone_is_no_video(tmp_path):
    with av.open(tmp_path / "sound.mkv", "w") as container:
        stream = container.add_stream("pcm_s16le", rate=8000, layout="mono")
        silence = av.AudioFrame.from_ndarray(np.zeros((1, 800), np.int16), "s16", "mono")
        silence.sample_rate = 8000
        container.mux(stream.encode(silence))
    with pytest.raises(KeepsightError, match="holds no video"):
        read(tmp_path / "sound.mkv")


def test_frames_past_the_limit_are_refused(tmp_path, monkeypatch):
    path = record(tmp_path / "large.mp4", numbered(2))
    monkeypatch.setattr(video_module, "MOST_PIXELS", 6000)
    with pytest.raises(KeepsightError, match="megapixels"):
        VideoFile(path)


def test_duration_and_clock_time(tmp_path):
    path = record(tmp_path / "dated.mp4", numbered(COUNT), metadata={"creation_time": "2026-03-14T08:15:00Z"})
    with VideoFile(path) as video:
        assert (video.duration, video.rate) == (pytest.approx(1.6), RATE)
        assert video.recorded_at == datetime(2026, 3, 14, 8, 15, tzinfo=UTC)


def test_tags_that_are_not_utf8_do_no_harm(tmp_path):
    path = record(tmp_path / "old.avi", numbered(3), metadata={"title": "Garten-Tor"})
    path.write_bytes(path.read_bytes().replace(b"Garten-Tor", "Garten-Tür".encode("latin-1")))
    check(read(path)[0], range(3))
