import json

import cv2
import pytest

from keepsight.engine.boxes import iou
from keepsight.engine.pictures.photos import read_photo
from keepsight.tools.demo import scene
from support import exports, filming
from support.cli import keepsight
from support.exports import save
from support.recordings import record

IMAGE, TRUTHS = scene.frame_at(0)


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    path = tmp_path_factory.mktemp("suite") / "test" / "desk.mp4"
    path.parent.mkdir()
    filming.write_video(path, [IMAGE] * 7)
    return path


def finds_all(record, scale=1):
    boxes = {found["label"]: [value / scale for value in found["box"]] for found in record["detections"]}
    return len(record["detections"]) == len(TRUTHS) and all(iou(boxes[true.label], true.box) > 0.6 for true in TRUTHS)


def test_a_record_for_each_photo_and_every_nth_frame(demo_model, video, tmp_path):
    for name, image in [("10.png", IMAGE), ("2.jpg", IMAGE[:20, :30]), ("old/10.png", IMAGE[:1, :1])]:
        save(tmp_path / "photos" / name, image)
    records = keepsight("detect", demo_model, tmp_path / "photos", video, "--every", 3).records
    assert [(record["source"], record["frame"], record["time"], finds_all(record)) for record in records] == [
        ("2.jpg", 0, 0, False),
        ("photos/10.png", 0, 0, True),
        ("old/10.png", 0, 0, False),
        *[("desk.mp4", frame, frame / 25, True) for frame in (0, 3, 6)],
    ]
    assert records[1]["detections"][0].keys() == {"label", "score", "box"}


def test_options_change_the_search_and_boxes_stay_in_the_source_s_pixels(demo_model, tmp_path):
    large = save(tmp_path / "large.bmp", cv2.resize(IMAGE, None, fx=3, fy=3))

    def search(*options):
        return keepsight("detect", demo_model, large, *options).records[0]

    assert finds_all(search("--resolution", 640, "--search", "exact"), scale=3)
    assert finds_all(search("--min-size", 180, "--max-size", 450), scale=3)
    assert search("--min-size", 700)["detections"] == search("--max-size", 100)["detections"] == []
    assert len(search("--resolution", 640, "--min-score", 1)["detections"]) == 0
    own = search("--resolution", 640, "--min-score", "robot=0.5", "--min-score", 1)["detections"]
    assert [found["label"] for found in own] == ["robot"]


@pytest.mark.parametrize("command", ["detect", "bench", "find"])
def test_bad_input_is_one_line(demo_model, video, tmp_path, monkeypatch, command):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "cut.keepsight").write_bytes(demo_model.read_bytes()[:-999])
    assert "missing.mp4" in keepsight(command, demo_model, "missing.mp4").complaint
    assert "junk.mp4 is not a video" in keepsight(command, demo_model, save(tmp_path / "junk.mp4", "junk")).complaint
    assert "cut.keepsight" in keepsight(command, "cut.keepsight", video).complaint
    assert keepsight(command, demo_model, "rtsp://me:secret@camera/1").complaint.endswith("URL with `keepsight run`")
    assert "missing.keepsight" in keepsight(command, "missing.keepsight", video).complaint


def test_one_unreadable_file_does_not_stop_the_others(demo_model, tmp_path):
    done = keepsight("detect", demo_model, save(tmp_path / "1.jpg", "junk"), save(tmp_path / "2.jpg", IMAGE))
    assert (done.status, json.loads(done.out)["source"]) == (1, "2.jpg")
    assert "1.jpg is not a photo" in done.err


def test_bench_accounts_for_a_frame_s_time(demo_model, video):
    (figures,) = keepsight("bench", demo_model, video, "--frames", 5, "--json").records
    stages, latency = figures["stage_ms"], figures["detect_ms"]
    assert (figures["frames"], figures["width"], figures["height"]) == (5, 640, 480)
    assert len(stages) > 4 and min(stages.values()) >= 0
    assert stages["rest of the detector"] < latency["mean"] / 2, "the named stages hold most of the time"
    assert 0 < latency["p50"] <= latency["p99"] <= latency["max"]
    cameras = figures["cameras"]
    assert cameras["quiet"]["count"] > cameras["busy"]["count"] and cameras["quiet"]["cores_each"] > 0
    assert cameras["quiet"]["count"] * cameras["quiet"]["cores_each"] < cameras["cores"]
    text = keepsight("bench", demo_model, video, "--frames", 1).out
    assert "Peak memory" in text and "with a still picture" in text and "shorten" not in text


def test_bench_says_when_a_camera_s_keyframes_are_too_rare(demo_model, tmp_path):
    video = record(tmp_path / "rare.mp4", [IMAGE[:48, :64]] * 160, group=150)
    assert "keyframes are 6 s apart" in keepsight("bench", demo_model, video, "--frames", 1).out


def test_evaluate_counts_and_draws_the_errors(demo_model, tmp_path):
    objects = [(truth.label, (300, 20, 60, 60) if truth.label == "clock" else truth.box) for truth in TRUTHS]
    exports.yolo(tmp_path / "labelled", {"1.png": (IMAGE, objects)})
    done = keepsight("evaluate", demo_model, tmp_path / "labelled", "--plots", tmp_path / "report")
    rows = {line.split()[0]: line.split()[1:] for line in done.out.splitlines() if line}
    assert rows["clock"] == ["1", "0", "1", "0.00", "0.00", "0.00", "-"]
    assert rows["robot"] == ["1", "1", "0", "1.00", "1.00", "1.00", "-"]
    assert rows["mAP"][0] == "0.750"
    for name in ("roc.png", "precision-recall.png", "errors.jpg"):
        assert read_photo(tmp_path / "report" / name).std() > 10


def test_evaluate_reads_truth_for_video(demo_model, video):
    def evaluate(frames, label=None, source=video.name):
        objects = [{"label": label or truth.label, "box": truth.box} for truth in TRUTHS]
        lines = [json.dumps({"source": source, "frame": frame, "objects": objects}) for frame in frames]
        suite = save(video.parents[1] / "truth.jsonl", "\r\n".join(lines)).parent
        return keepsight("evaluate", demo_model, suite, "--json", "--every", 2)

    (summary,) = evaluate(range(5)).records
    assert (summary["frames"], summary["mAP"], summary["false_per_frame"]) == (3, 1, 0)
    assert "ends before frame 8" in evaluate([0, 8]).complaint
    assert "knows none of the objects" in evaluate([0], label="mug").complaint
    assert "'gone.mp4'" in evaluate([0], source="gone.mp4").complaint
    assert "line 1: frame is -2" in evaluate([-2]).complaint
