"""Changing a running pipeline: its model, its zones, and where a file is playing."""

import os
import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from keepsight.engine import KeepsightError, Model
from keepsight.stream.client.feed import Feed
from support.fake_worker import FakeWorker
from support.pipeline import Run, free_port


def test_a_new_pipeline_takes_up_models_and_zones_and_keeps_the_zones(tmp_path, demo_model, still):
    path, model = tmp_path / "new.keepsight", Model.load(demo_model)
    shelf = {"kind": "zone", "name": "shelf", "points": [[0.6, 0.5], [1.0, 0.5], [1.0, 1.0], [0.6, 1.0]]}
    with Run(tmp_path, path, still, "--new", "--loop", "--max-fps", 12.5) as run:
        run.wait_for(run.frames)
        run.control.playback("still.mp4", speed=2)
        assert run.status()["model"]["labels"] == [] and not run.events("new")
        shutil.copy(demo_model, path)  # as `keepsight teach` would, beside the running pipeline
        (new,) = run.wait_for(lambda: run.events("new"))
        run.control.set_area("still.mp4", shelf)
        run.control.set_identity("still.mp4", new["track"], "Grandfather")
        renamed = model.rename("clock", "alarm")
        run.control.set_model(renamed)
        seen = len(run.frames())
        run.wait_for(lambda: len(run.frames()) > seen + 50)
        assert [(track["label"], track["zones"]) for track in run.control.tracks()] == [("alarm", ["shelf"])]
        run.control.set_model(renamed.remove("alarm"))
        path.write_bytes(b"damaged")
        run.wait_for(lambda: "Keeping the model as it was" in run.log)
        assert run.stop() == 0
    assert [event["type"] for event in run.events()] == ["online", "new", "update", "update", "update", "end"]
    assert run.events("update")[0]["entered"] == ["shelf"]
    (end,) = run.events("end")
    assert (end["reason"], end["identity"]) == ("removed", "Grandfather") and end["zone_seconds"]["shelf"] > 3
    assert [record["frame"] for record in run.frames()] == list(range(0, 2 * len(run.frames()), 2))
    shutil.copy(demo_model, path)
    with Run(tmp_path, path, still) as again:
        assert again.wait() == 0
    assert again.events("new")[0]["zones"] == ["shelf"]


def test_live_frames_wait_for_a_new_model_and_its_first_box_takes_only_a_few(tmp_path, demo_model, still):
    listen, model = f"tcp://127.0.0.1:{free_port()}", Model.load(demo_model)
    options = "--new", "--realtime", "--loop", "--max-fps", 2.5, "--full-search", "--workers", 0, "--listen", listen
    with Run(tmp_path, tmp_path / "new.keepsight", still, *options) as run, FakeWorker(listen) as worker:
        control = run.control
        worker.answer(worker.next_job())
        control.set_model(model)
        load = worker.next("load")
        before = control.status()["sources"][0]
        run.wait_for(lambda: run.source()["read"] >= before["read"] + 100)  # four seconds of loading
        recorded = len(run.frames())
        worker.take_up(load)
        for _ in range(12):
            worker.answer(worker.next_job(), [["clock", 0.6, [200, 100, 60, 60]]])
        run.wait_for(lambda: len(run.frames()) >= recorded + 12)
        records = run.frames()[recorded - 1 : recorded + 12]
    assert set(np.diff([record["frame"] for record in records])) == {10}
    assert [bool(record["detections"]) for record in records] == [False] * 3 + [True] * 10


def test_a_file_can_be_paused_stepped_and_sought_and_shows_its_details(tmp_path, demo_model, walk):
    with Run(tmp_path, demo_model, walk, "--wait-for-subscriber", "--data", tmp_path / "data") as run:
        run.start_slowly()
        control, outsider = run.control, Feed(run.publish, ["detail"])
        control.playback("walk.mp4", paused=True, seek=2.0)
        (tmp_path / "data" / "media").mkdir(exist_ok=True)
        os.mkfifo(slow := tmp_path / "data" / "media" / "slow.jpg")
        with ThreadPoolExecutor(1) as thread:
            thread.submit(control.media, "media/slow.jpg")
            with slow.open("wb"):  # one request is now being answered, until this is closed
                assert control.events()[0]["type"] == "online" and control.report(by=("source",)), "others go on"
        run.wait_for(lambda: run.frames()[-1]["frame"] == 50 and control.detail("walk.mp4")["detections"])
        control.playback("walk.mp4", step=True)
        detail = run.wait_for(lambda: (got := outsider.poll(0.1)) and got[1]["frame"] == 51 and got[1])
        (clock,) = detail["detections"]
        assert (clock["label"], detail["width"], detail["position"]) == ("clock", 320, 2.04) and clock["parts"]
        assert [record["frame"] for record in run.frames()[-2:]] == [50, 51]
        assert {event["reason"] for event in run.events("end")} == {"interrupted"}

        picture = outsider.control.picture("walk.mp4", 51, longest=160)
        assert (picture.frame, picture.image.shape, picture.width) == (51, (120, 160, 3), 320)
        assert np.array_equal(control.picture("walk.mp4", longest=160).image, picture.image)
        assert outsider.control.jpeg("walk.mp4", 9999) is None
        assert run.wait_for(lambda: outsider.control.media(clock["snapshot"])).startswith(b"\xff\xd8")
        assert outsider.control.media("media/../events.sqlite") is None
        with pytest.raises(KeepsightError, match="command from outside"):
            outsider.control.playback("walk.mp4", paused=False)
        with pytest.raises(KeepsightError, match="no source 'garden'"):
            control.playback("garden", paused=False)
        outsider.close()

        control.playback("walk.mp4", paused=False, speed=0)
        assert run.wait() == 0
    assert [record["frame"] for record in run.frames()[-50:]] == list(range(50, 100))
