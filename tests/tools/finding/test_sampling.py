import itertools
from datetime import datetime

import numpy as np
import pytest

from keepsight.stream.media import video as video_module
from keepsight.stream.media.video import VideoFile
from keepsight.tools.finding import pieces
from keepsight.tools.finding.sampling import samples
from support.recordings import RATE, number_of, numbered, record

EVENING = datetime(2026, 3, 14, 19, 53, 47)
IMAGES = list(numbered(40)) * 5  # eight seconds


def looks(path, step):
    """Return the times of the samples, and of all frames that a closer look everywhere would see."""
    coarse, fine = [], []
    for piece in pieces.cut(path).pieces:
        with VideoFile(path) as video:
            for sample in samples(video, piece, step):
                frames = [*sample.between(), *filter(None, [sample.frame])]
                assert [number_of(frame.image) for frame in frames] == [round(f.time * RATE) % 40 for f in frames]
                coarse.append(sample.time)
                fine += [frame.time for frame in frames]
            assert video.damage is None
    return np.unique(coarse), np.unique(fine)


@pytest.mark.parametrize("name", ["video.mp4", "video.mkv", "video.ts", "video.h264"])
@pytest.mark.parametrize("group", [1, 10, 27, 70, 999])
def test_no_gap_is_longer_than_the_step_wherever_keyframes_and_pieces_fall(tmp_path, monkeypatch, name, group):
    monkeypatch.setattr(pieces, "_PIECE_SECONDS", 2.5)
    coarse, fine = looks(record(tmp_path / name, IMAGES, group=group), step=1)
    assert (coarse[0], coarse[-1], fine[-1]) == pytest.approx((0, 7.96, 7.96))
    assert np.diff(coarse).max() <= 1.1 and len(coarse) <= 13
    assert np.diff(fine).max() <= 0.41


def test_a_file_too_large_for_its_one_keyframe_is_covered(tmp_path, monkeypatch):
    monkeypatch.setattr(video_module, "_MOST_GROUP_BYTES", 300)
    coarse, _ = looks(record(tmp_path / "video.mp4", IMAGES, group=999), step=2)
    assert coarse == pytest.approx([0, 2, 4, 6, 7.96])


def test_only_keyframes_are_decoded_where_they_come_often_enough(tmp_path, monkeypatch):
    decoded = []
    frame = video_module.Frame
    monkeypatch.setattr(video_module, "Frame", lambda *fields: decoded.append(fields[1]) or frame(*fields))
    path = record(tmp_path / "video.mp4", IMAGES, group=25)
    with VideoFile(path) as video:
        list(samples(video, pieces.cut(path).pieces[0], step=2))
    assert decoded == [0, 2, 4, 6]


def test_pieces_follow_on_and_change_their_keys_with_the_file(tmp_path, monkeypatch):
    monkeypatch.setattr(pieces, "_PIECE_SECONDS", 2)
    path = record(tmp_path / "video.mp4", IMAGES)
    before = pieces.cut(path).pieces
    assert len(before) == 4 and all(first.stop == second.start for first, second in itertools.pairwise(before))
    assert len(pieces.cut(path, whole=True).pieces) == 1
    record(path, IMAGES[::-1])
    assert {piece.key for piece in before}.isdisjoint(piece.key for piece in pieces.cut(path).pieces)


@pytest.mark.parametrize(
    ("name", "began"),
    [
        ("door_20260314_081500.mp4", datetime(2026, 3, 14, 8, 15)),
        ("2026-03-14 08.15.00.mp4", datetime(2026, 3, 14, 8, 15)),
        ("20269999999999.mp4", None),
        ("door.mp4", None),
        ("Screen Recording 2026-03-14 at 7.53.47 PM.mp4", EVENING),
        ("2025-01-01/door_20260314195347.mp4", EVENING),
        ("2026-03-14/19-53-47.mp4", EVENING),
        ("2025-01-01/2026-03-14/door 2/cam1_19h53m47s.mp4", EVENING),
        ("20260314/195347.mp4", EVENING),
        ("door_2026_03_14/01-195347.mp4", EVENING),
        ("2026/03/14/19.53.47.mp4", EVENING),
        ("2026-03/14/195347.mp4", EVENING),
        ("14.03.2026/19-53-47.mp4", EVENING),
        ("2026-03-14/001/dav/19/19.53.47-19.55.00[M][0@0][0].mp4", EVENING),
        ("2026-03-14/19/door/53.47.mp4", EVENING),
        ("2026Y03M14D19H/53M47S.mp4", EVENING),
        ("2026031419/53M47S_1773518027.mp4", EVENING),
        ("20260314/19/53.mp4", EVENING.replace(second=0)),
        ("2026-03-14/19-53.mp4", EVENING.replace(second=0)),
        ("2026-03-14/IMG_1953.mp4", None),
        ("2026-03-14/door.mp4", None),
        ("2026-03-14/2026-03-15.mp4", None),
        ("2026-03-14_19-53-47/door.mp4", None),
        ("19-53-47.mp4", None),
    ],
)
def test_a_path_may_tell_the_clock_time(tmp_path, name, began):
    (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
    assert pieces.cut(record(tmp_path / name, IMAGES[:2])).began == began
