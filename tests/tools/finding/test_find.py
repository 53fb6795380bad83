import csv
import io
import shutil
from pathlib import Path

import cv2
import pytest

from keepsight.engine import Detector
from keepsight.engine.pictures.photos import decode_photo, read_photo
from keepsight.tools.demo import scene
from keepsight.tools.finding import archive, pieces
from keepsight.tools.finding.appearances import Findings
from keepsight.tools.finding.journal import Journal
from support.cli import keepsight
from support.recordings import RATE, record

SAMPLE = Path(__file__).parents[2] / "samples" / "find-journal-1.jsonl"
VISITS = [("robot", 1.3, 6.7), ("clock", 3.5, 4.9), ("robot", 10.5, 14.0)]
PLACES = {"robot": (80, 110), "clock": (230, 120)}


def desk(*labels):
    return scene.compose([scene.Pose(label, *PLACES[label]) for label in labels], size=(320, 240))[0]


@pytest.fixture(scope="module")
def recordings(tmp_path_factory):
    folder = tmp_path_factory.mktemp("recordings")
    shown = [tuple(label for label, start, end in VISITS if start <= frame / RATE < end) for frame in range(14 * RATE)]
    pictures = {labels: desk(*labels) for labels in set(shown)}
    metadata = {"creation_time": "2026-03-14T08:15:00Z"}
    record(folder / "door.mp4", [pictures[labels] for labels in shown], group=50, metadata=metadata)
    (folder / "quiet").mkdir()
    record(folder / "quiet" / "night.mkv", [desk()] * 10 * RATE, group=50)
    return folder


@pytest.fixture(autouse=True)
def in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def check_visits(rows):
    assert [row["label"] for row in rows] == [label for label, _, _ in VISITS]
    times = [float(row[edge]) for row in rows for edge in ("start", "end")]
    assert times == pytest.approx([time for _, *edges in VISITS for time in edges], abs=0.21)


@pytest.mark.parametrize("piece_seconds", [60, 3])
def test_a_row_for_each_appearance(demo_model, recordings, monkeypatch, piece_seconds):
    monkeypatch.setattr(pieces, "_PIECE_SECONDS", piece_seconds)
    done = keepsight("find", demo_model, recordings)
    rows = list(csv.DictReader(io.StringIO(done.out)))
    check_visits(rows)
    assert (rows[2]["path"], rows[2]["clock"]) == (str(recordings / "door.mp4"), "2026-03-14T08:15:10+00:00")
    assert [found.label for found in Detector.load(demo_model).detect(read_photo(rows[1]["thumbnail"]))] == ["clock"]
    assert "3 appearances in 2 files" in done.err and "briefer than 2.0 s may be missed" in done.err
    assert {path.suffix for path in Path("keepsight-found").iterdir()} == {".jpg"}


def test_an_unchanging_recording_is_searched_once(demo_model, recordings, monkeypatch):
    searches = []
    search = Detector._hypotheses
    monkeypatch.setattr(Detector, "_hypotheses", lambda *given: searches.append(given[1].shape) or search(*given))
    assert keepsight("find", demo_model, recordings / "quiet", "--json").records == []
    assert searches.count((240, 320, 3)) == 1


def test_candidates_below_the_threshold_on_request(demo_model, recordings):
    options = ["--json", "--min-score", "robot=1", "--label", "robot"]
    assert "no object 'robto'" in keepsight("find", demo_model, recordings, "--min-score", "robto=1").complaint
    assert keepsight("find", demo_model, recordings, *options).records == []
    rows = keepsight("find", demo_model, recordings, *options, "--candidates", 2).records
    assert [(row["label"], row["candidate"], row["score"] > 0.5) for row in rows] == [("robot", True, True)] * 2


def test_unreadable_files_are_listed_and_passed_over(demo_model, recordings, tmp_path):
    whole = (recordings / "quiet" / "night.mkv").read_bytes()
    (tmp_path / "a.mp4").write_bytes(b"junk")
    (tmp_path / "b.mkv").write_bytes(whole[: len(whole) // 2])
    done = keepsight("find", demo_model, "a.mp4", "b.mkv", recordings / "door.mp4")
    check_visits(list(csv.DictReader(io.StringIO(done.out))))
    assert done.status == 1 and "a.mp4 is not a video" in done.err and done.err.count("b.mkv is cut short") == 1


def test_an_interrupted_search_goes_on_where_it_was(demo_model, recordings, monkeypatch):
    monkeypatch.setattr(pieces, "_PIECE_SECONDS", 3)
    searched, search = [], archive.search_piece

    def interrupted_once(model, question, piece, stop):
        searched.append(piece.start)
        if len(searched) == 3:
            raise KeyboardInterrupt
        return search(model, question, piece, stop)

    monkeypatch.setattr(archive, "search_piece", interrupted_once)
    monkeypatch.setattr(archive, "on_threads", lambda _, work, todo: (work(piece, None) for piece in todo))
    command = "find", demo_model, recordings / "door.mp4", "--json"
    assert keepsight(*command).status == 130
    resumed = keepsight(*command)
    check_visits(resumed.records)
    assert searched == pytest.approx([0, 2.8, 5.6, 5.6, 8.4, 11.2]) and "resuming" in resumed.err


def test_a_journal_of_version_1_opens_even_if_its_last_line_was_cut(tmp_path):
    path = shutil.copy(SAMPLE, tmp_path / "journal.jsonl")
    with path.open("ab") as file:
        file.write(b'\n{"key": "half a li')
    Journal(path).add(Findings(key="later"))
    first, later = Journal(path).finished.values()
    assert (first.appearances[0].label, later.key) == ("robot", "later")
    assert decode_photo(first.appearances[0].thumbnail, "thumbnail").ndim == 3


@pytest.mark.parametrize("piece_seconds", [60, 4])
def test_an_object_at_rest_lasts_through_a_cover_and_a_night_as_it_does_in_a_run(
    demo_model, monkeypatch, piece_seconds
):
    monkeypatch.setattr(pieces, "_PIECE_SECONDS", piece_seconds)
    night, empty_night = (
        255 - cv2.convertScaleAbs(desk(*labels)[..., [2, 2, 2]], alpha=0.1, beta=215) for labels in (["robot"], [])
    )
    covered = cv2.rectangle(desk("robot"), (0, 0), (160, 240), (60, 30, 20), -1)
    assert not Detector.load(demo_model, min_score=0.25).detect(night)
    shown = [desk("robot")] * 5 + [covered] * 6 + [desk("robot")] * 2 + [night] * 12 + [empty_night] * 7
    record(Path("days.mp4"), shown, group=1, times=range(len(shown)))
    (row,) = keepsight("find", demo_model, "days.mp4", "--json").records
    assert (row["start"], row["end"], row["score"] > 0.9) == (0, 24, True)


@pytest.mark.parametrize("piece_stills", [200, 2])
def test_dated_stills_are_one_recording_and_one_still_is_enough(demo_model, monkeypatch, piece_stills):
    monkeypatch.setattr(pieces, "_PIECE_STILLS", piece_stills)
    Path("2026-03-14").mkdir()
    for hour, labels in enumerate([["robot"]] * 4 + [[], ["clock"], []], start=10):
        cv2.imwrite(f"2026-03-14/{hour}-00-00.png", desk(*labels))
    for _ in range(2):  # the second search must not take the first one's thumbnails for stills
        done = keepsight("find", demo_model, ".", "--json")
        rows = [(row["label"], row["clock"], row["end"] - row["start"]) for row in done.records]
        assert rows == [("robot", "2026-03-14T10:00:00", 3 * 3600), ("clock", "2026-03-14T15:00:00", 0)]
        assert "2 appearances in 7 stills" in done.err and "Leaving out" not in done.err
