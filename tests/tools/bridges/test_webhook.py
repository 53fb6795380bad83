"""The webhook bridge of a real pipeline, against a receiver on loopback."""

import os
import signal
from contextlib import contextmanager

from keepsight.tools.demo import scene
from support import filming
from support.pipeline import Run
from support.receivers import web_server

HANG_UP = None


@contextmanager
def hooked_run(tmp_path, model, answer, settings, *options):
    """Yield a run on a video of a robot, and the (event, headers) posted so far. `answer` gives each status."""
    filming.write_video(tmp_path / "desk.mp4", [scene.compose([scene.Pose("robot", 80, 110)], size=(320, 240))[0]] * 10)
    with web_server(answer) as (address, posts):
        url = f"http://{address}/hook/sesame"
        (tmp_path / "settings.toml").write_text(f'[webhook]\nurl = "{url}"\n{settings}')
        with Run(tmp_path, model, tmp_path / "desk.mp4", "--config", tmp_path / "settings.toml", *options) as run:
            yield run, posts


def test_even_a_short_replay_delivers_the_chosen_events_before_it_ends(tmp_path, demo_model):
    settings = 'types = ["new", "end"]\nheaders.Authorization = "Bearer sesame"'
    with hooked_run(tmp_path, demo_model, lambda _: 204, settings) as (run, posts):
        assert run.wait() == 0
    assert [event for event, _ in posts] == run.events("new", "end") != []
    assert {headers["Authorization"] for _, headers in posts} == {"Bearer sesame"}


def test_retries_are_bounded_and_a_restarted_bridge_repeats_nothing(tmp_path, demo_model):
    answers = {"online": iter([503, HANG_UP, 500]), "new": iter([429, 200]), "update": iter([404]), "end": iter([200])}
    options = "--realtime", "--loop", "--max-fps", 5
    with hooked_run(
        tmp_path, demo_model, lambda event: next(answers[event["type"]]), "retries = 2", *options
    ) as hooked:
        run, posts = hooked
        run.wait_for(lambda: run.events("new"))
        run.control.set_identity("desk.mp4", run.events("new")[0]["track"], "Robbie")
        run.wait_for(lambda: run.status()["counters"].get("webhook_errors") == 2)
        killed = set()
        for _ in range(4):  # the pause before each restart doubles, so the stop falls into the last one
            (bridge,) = run.wait_for(lambda: set(run.pids("webhook")) - killed)
            os.kill(bridge, signal.SIGKILL)
            killed.add(bridge)
        assert run.stop() == 0
    assert [event["type"] for event, _ in posts] == ["online"] * 3 + ["new"] * 2 + ["update", "end"]
    assert "did not take event 1: it answered 500" in run.log
    assert "sesame" not in run.log
