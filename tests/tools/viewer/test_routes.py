"""The viewer's routes, on one real pipeline that shows a still robot and a still clock."""

import asyncio
import json
import os
import shutil
import signal
from urllib.parse import urlencode

import aiohttp
import cv2
import numpy as np
import pytest
from prometheus_client.parser import text_string_to_metric_families

from keepsight.engine import Model
from keepsight.engine.boxes import iou
from keepsight.engine.pictures.pixels import encode_jpeg
from keepsight.tools.demo import scene
from keepsight.tools.viewer.teaching.picture_routes import LARGEST_UPLOAD
from support import filming
from support.pipeline import Program, free_port
from support.viewer import ViewedRun, ask

IMAGE, TRUTHS = scene.compose([scene.Pose("robot", 80, 110), scene.Pose("clock", 230, 130)], size=(320, 240))
SOURCE = 'desk "1" <b>'
LEFT_HALF = [[0, 0], [0.5, 0], [0.5, 1], [0, 1]]


@pytest.fixture(scope="module")
def run(tmp_path_factory, demo_model):
    folder = tmp_path_factory.mktemp("routes")
    filming.write_video(folder / "desk.mp4", [IMAGE] * 100)
    model = shutil.copy(demo_model, folder / "things.keepsight")
    with ViewedRun(folder, model, f"{SOURCE}={folder / 'desk.mp4'}", "--realtime", "--loop") as run:
        run.model = model
        run.wait_for(lambda: run.labels_in_view() == ["clock", "robot"])
        yield run
    assert "Traceback" not in run.log


def talk(address, conversation, **options):
    """Hold a conversation on the page's WebSocket."""

    async def connect():
        async with aiohttp.ClientSession() as session, session.ws_connect(f"{address}/api/live", **options) as socket:
            return await asyncio.wait_for(conversation(socket), 60)

    return asyncio.run(connect())


async def next_picture(socket):
    async for message in socket:
        if message.type == aiohttp.WSMsgType.BINARY:
            end = 4 + int.from_bytes(message.data[:4])
            return json.loads(message.data[4:end]), cv2.imdecode(np.frombuffer(message.data[end:], np.uint8), 1)


async def first_picture(socket):
    await socket.send_json({"watch": {SOURCE: 160}})
    return await next_picture(socket)


def test_the_status_has_what_monitors_rely_on(run):
    run.wait_for(lambda: run.ask("/healthz").status == 200)
    status = run.ask("/api/status").json
    assert {"capture", "results", "viewer"} <= {process["role"] for process in status["processes"]}
    assert status["workers"][0].keys() >= {"pid", "frames"}
    assert status["sources"][0].items() >= {"name": SOURCE, "online": True}.items()
    assert status["sources"][0].keys() >= {"frames", "dropped"}
    assert run.ask("/healthz")[::2] == (200, b'{"healthy": true, "state": "running", "offline": []}')


def test_the_metrics_parse_and_keep_names_as_text(run):
    families = text_string_to_metric_families(run.ask("/metrics").body.decode())
    values = {(sample.name, *sample.labels.values()): sample.value for family in families for sample in family.samples}
    assert values["keepsight_up",] == values["keepsight_source_online", SOURCE] == 1
    assert values["keepsight_frames_total", SOURCE] > 0
    assert (values["keepsight_tracks", "robot", SOURCE], values["keepsight_tracks", "juice", SOURCE]) == (1, 0)


def test_a_picture_comes_at_the_width_asked_for_with_its_boxes_in_source_pixels(run):
    record, image = talk(run.address, first_picture)
    assert (image.shape, record["width"]) == ((120, 160, 3), 320)
    boxes = {found["label"]: found["box"] for found in record["detections"]}
    assert all(iou(boxes[truth.label], truth.box) > 0.6 for truth in TRUTHS)


def test_pictures_are_sent_only_while_asked_for_and_only_as_fast_as_they_are_shown(run):
    async def pictures_during_ten_frames(socket):
        target = run.source()["frames"] + 10
        reading = asyncio.create_task(next_picture(socket))
        await asyncio.to_thread(run.wait_for, lambda: run.source()["frames"] >= target)
        reading.cancel()
        return await asyncio.gather(reading, return_exceptions=True) and not reading.cancelled()

    async def conversation(socket):
        assert not await pictures_during_ten_frames(socket)
        first, _ = await first_picture(socket)
        assert not await pictures_during_ten_frames(socket)
        await socket.send_json({"shown": SOURCE})
        second, _ = await next_picture(socket)
        assert second["frame"] > first["frame"] + 1

    talk(run.address, conversation)


@pytest.mark.parametrize("path", ["/", "/api/status", "/api/model", "/metrics", "/static/main.js"])
def test_a_foreign_host_name_reads_nothing(run, path):
    assert run.ask(path).status == 200
    assert run.ask(path, headers={"Host": f"other.example:{run.port}"}).status == 403


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "http://other.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Host": "other.example", "Origin": "http://other.example"},
    ],
)
def test_a_foreign_page_can_neither_read_nor_post_nor_open_the_websocket(run, headers):
    assert run.ask("/api/tracks", headers=headers).status == 403
    assert run.ask("/api/model/remove", {"label": "robot"}, headers).status == 403
    with pytest.raises(aiohttp.WSServerHandshakeError, match="403"):
        talk(run.address, first_picture, headers=headers)
    assert "robot" in Model.load(run.model).labels


def test_the_page_may_load_nothing_from_elsewhere_and_cannot_be_framed(run):
    policy = run.ask("/").headers["Content-Security-Policy"]
    assert "default-src 'self'" in policy
    assert "frame-ancestors 'none'" in policy


@pytest.mark.parametrize(
    ("path", "body", "status", "complaint"),
    [
        ("/api/model/teach", b"{", 400, "Invalid JSON"),
        ("/api/model/teach", {"label": " ", "views": []}, 400, "label"),
        ("/api/model/teach", {"label": "x", "views": [{"picture": "0", "box": [0, 0, 1, 1]}]}, 400, "no longer kept"),
        ("/api/model/remove", {"label": "giraffe"}, 400, "giraffe"),
        ("/api/model/remove-view", {"label": "robot", "ids": ["stale"]}, 400, "removed already"),
        ("/api/model/undo", {}, 400, "change"),
        ("/api/model/rename", {"label": "robot", "name": "clock"}, 400, "join"),
        ("/api/pictures/upload?name=notes.txt", b"no photo", 400, "notes.txt is not a photo"),
        ("/api/pictures/freeze", {"source": SOURCE, "frame": 10**9, "exact": True}, 400, "not kept"),
        ("/api/follow", {"source": SOURCE, "label": "juice", "seconds": 0.2}, 400, "juice was not found"),
        (
            "/api/areas",
            {"source": SOURCE, "before": None, "after": {"name": "a", "points": [[0, 0]]}},
            400,
            "at least 3",
        ),
        ("/api/playback", {"source": "attic", "paused": True}, 400, "attic"),
        ("/api/visits?start=soon", None, 400, "start"),
        ("/api/media?path=../zones.json", None, 404, "not kept"),
        ("/static/%2E%2E/server.py", None, 404, ""),
    ],
)
def test_a_bad_request_is_explained_and_changes_nothing(run, path, body, status, complaint):
    before = run.model.read_bytes()
    answer = run.ask(path, body)
    assert answer.status == status
    assert complaint in answer.json["error"]
    assert run.model.read_bytes() == before


def test_each_kind_of_change_to_the_model_is_made_and_undone(run):
    changes = []

    def change(action, **body):
        answer = run.ask(f"/api/model/{action}", body).json
        changes.append(answer["change"])
        return answer["message"]

    def examples(label, kind):
        listed = next(one for one in run.ask("/api/model").json["objects"] if one["label"] == label)
        return [one["id"] for one in listed["examples"] if one["kind"] == kind]

    def undo_all():
        return [run.ask("/api/model/undo", {"change": changes.pop()}).json["message"] for _ in list(changes)]

    before = run.model.read_bytes()
    picture = run.ask("/api/pictures/freeze", {"source": SOURCE}).json["key"]
    views = [{"picture": picture, "box": [0.35, 0.65, 0.25, 0.3]}]
    assert change("teach", label="juice", views=views).startswith("Added a view of juice")
    assert change("reject", label="cassette", views=views) == "Learned that this is not cassette"
    for action, kind, label, left in ("view", "drawn", "juice", 3), ("negative", "negative", "cassette", 0):
        id = examples(label, kind)[-1]
        assert run.ask(f"/api/model/example/{id}").headers["Content-Type"] == "image/jpeg"
        assert change(f"remove-{action}", label=label, ids=[id]).endswith(f"of {label}")
        assert len(examples(label, kind)) == left
    assert undo_all()[0] == "Undone: Removed a negative example of cassette"
    assert change("rename", label="juice", name="carton", join=False) == "Renamed juice to carton"
    assert change("remove", label="carton") == "Removed carton"
    undo_all()
    assert run.model.read_bytes() == before


def test_a_zone_filters_visits_and_events_come_in_pages(run):
    zone = {"name": "left", "points": LEFT_HALF}
    assert run.ask("/api/areas", {"source": SOURCE, "before": None, "after": zone}).status == 200
    (visit,) = run.wait_for(lambda: run.ask("/api/visits?zone=left").json["rows"])
    assert visit["label"] == "robot"
    assert "already" in run.ask("/api/areas", {"source": SOURCE, "before": None, "after": zone}).json["error"]
    assert run.ask("/api/areas", {"source": SOURCE, "before": zone, "after": None}).status == 200
    assert run.source()["zones"] == {}
    page = run.ask("/api/events?before=3").json
    assert ([event["seq"] for event in page["rows"]], page["older"]) == ([2, 1], None)


def test_an_upload_past_the_limit_is_refused_before_it_is_read(run):
    answer = run.ask("/api/pictures/upload?name=big.jpg", b"", {"Content-Length": LARGEST_UPLOAD + 1})
    assert (answer.status, answer.json["error"]) == (413, "big.jpg is larger than 50 MB; scale it down")


def test_a_large_photo_is_taken(run):
    noise = np.random.default_rng(0).integers(0, 255, (1000, 3000, 3), np.uint8)
    key = run.ask("/api/pictures/upload", encode_jpeg(noise)).json["key"]
    assert cv2.imdecode(np.frombuffer(run.ask(f"/api/pictures/{key}").body, np.uint8), 1).shape[1] == 2560


def test_a_snapshot_is_served_whole_and_in_ranges(run):
    path = "/api/media?" + urlencode({"path": run.ask("/api/visits?label=robot").json["rows"][0]["snapshot"]})
    whole = run.wait_for(lambda: (answer := run.ask(path)).status == 200 and answer)
    part = run.ask(path, headers={"Range": "bytes=0-1"})
    assert (whole.headers["Content-Type"], part.status, part.body) == ("image/jpeg", 206, b"\xff\xd8")
    assert run.ask(path, headers={"Range": "bytes=99999999-"}).status == 416


def test_a_page_that_opens_on_a_paused_file_gets_its_picture(run):
    run.ask("/api/playback", {"source": SOURCE, "paused": True, "seek": 2})
    try:
        run.wait_for(lambda: run.source()["playback"].items() >= {"paused": True, "position": 2}.items())
        assert talk(run.address, first_picture)[0]["position"] == 2
    finally:
        run.ask("/api/playback", {"source": SOURCE, "paused": False})


def test_view_shows_a_pipeline_that_runs_elsewhere_and_cannot_change_it(run, tmp_path):
    port = free_port()
    with Program(tmp_path, "view", run.publish, "--viewer", f"127.0.0.1:{port}") as view:
        view.wait_for(lambda: str(port) in view.log and ask(port, "/healthz").status == 200)
        record, _ = talk(f"http://127.0.0.1:{port}", first_picture)
        assert record["source"] == SOURCE
        assert {"clock", "robot"} <= {visit["label"] for visit in ask(port, "/api/visits").json["rows"]}
        assert ask(port, "/api/model/remove", {"label": "robot"}).status == 404
        assert view.stop() == 0


def test_a_frozen_pipeline_is_unhealthy(run):
    (results,) = run.pids("results")
    os.kill(results, signal.SIGSTOP)
    try:
        assert run.ask("/healthz").status == 503
    finally:
        os.kill(results, signal.SIGCONT)
    run.wait_for(lambda: run.ask("/healthz").status == 200)
