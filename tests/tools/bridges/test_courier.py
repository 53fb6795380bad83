"""What a courier does about each kind of failure, on a real store and with no pipeline."""

import shutil
import time
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import pytest

from keepsight.stream.settings import PipelineSettings
from keepsight.stream.store.bookmarks import Bookmarks, awaited_after, enlist, key_of
from keepsight.stream.store.journal import Journal
from keepsight.tools.bridges import courier as courier_module
from keepsight.tools.bridges.backlog import Backlog
from keepsight.tools.bridges.courier import Courier
from keepsight.tools.bridges.settings import WebhookSettings
from keepsight.tools.bridges.webhook import Webhook
from support.receivers import web_server

HANG_UP = None
ALERT = {"type": "alert", "rule": "gone", "message": "bin has gone"}
UPDATE = {"type": "update"}


@pytest.fixture
def deliver(tmp_path, monkeypatch):
    """Stores events, has a webhook served that gives these answers and then 200, and returns all that was posted."""
    monkeypatch.setattr(courier_module, "_FIRST_PAUSE_SECONDS", 0.001)

    def deliver(events, answers=(), age=0, objects=None):
        with closing(Journal(tmp_path, durable=False)) as journal, monkeypatch.context() as earlier:
            earlier.setattr(time, "time", lambda now=time.time(): now - age)  # noqa: B008
            journal.write({"source": "door", "time": 1.7e9} | event for event in events)
        context = SimpleNamespace(
            control=SimpleNamespace(status=lambda: {"seq": journal.seq, "model": {"objects": objects or {}}}),
            settings=PipelineSettings(model=tmp_path / "things.keepsight", data=tmp_path),
            plan=SimpleNamespace(store_folder=tmp_path),
        )
        answers = iter(answers)
        with web_server(lambda _: next(answers, 200)) as (address, posts):
            webhook = Webhook(WebhookSettings(url=f"http://{address}", retries=1, pictures=True))
            courier = Courier(webhook, "hook", None, Backlog(context), Bookmarks(tmp_path, {"hook": None}, 0))
            courier.finish()
            courier.run()
        return [event for event, _ in posts]

    return deliver


@pytest.mark.parametrize(
    ("first", "answers", "posted"),
    [
        (ALERT, [503, HANG_UP, 429, 408, *[500] * 12], [1] * 17 + [2]),
        (UPDATE, [503, HANG_UP, 429, 502, 500], [1] * 6 + [2]),
        (UPDATE, [500, 500], [1, 1, 2]),
        (ALERT, [404], [1, 2]),
        (ALERT, [301], [1, 2]),
    ],
)
def test_only_a_refusal_or_an_everyday_event_that_breaks_the_receiver_is_given_up(deliver, first, answers, posted):
    assert [event["seq"] for event in deliver([first, ALERT], answers)] == posted


def test_an_old_alert_is_given_up_only_once_its_destination_has_failed_for_as_long(deliver, monkeypatch):
    assert len(deliver([ALERT], [503] * 3, age=30 * 86_400)) == 4
    monkeypatch.setattr(courier_module, "PATIENCE_SECONDS", 0)
    assert [event["seq"] for event in deliver([ALERT, ALERT], [503], age=60)] == [2, 3]


def test_a_late_message_says_when_it_happened_under_the_present_names(deliver):
    (late,) = deliver([ALERT | {"label": "bin"}], age=600, objects={"bin": "wheelie bin"})
    assert late["message"] == time.strftime("bin has gone (at %Y-%m-%d %H:%M:%S %Z)", time.localtime(1.7e9))
    assert late["label"] == "wheelie bin" and "stored" not in late


def test_a_picture_that_is_too_large_is_left_out(deliver, tmp_path):
    (tmp_path / "media").mkdir()
    (tmp_path / "media" / "1.jpg").write_bytes(b"picture")
    posts = deliver([ALERT | {"snapshot": "media/1.jpg"}], [503, 413])
    assert ["picture" in event for event in posts] == [True, True, False]


def test_a_new_destination_begins_now_and_a_removed_one_holds_nothing_back(tmp_path):
    enlist(tmp_path, {"old": ("alert",)}, 5)
    enlist(tmp_path, {"old": ("alert",), "new": None, "tracks": ("end",)}, 9)
    assert awaited_after(tmp_path) == {"alert": 5, "clear": 9}
    enlist(tmp_path, {"new": None}, 7)  # an earlier copy of the store has been put back
    assert awaited_after(tmp_path) == {"alert": 7, "clear": 7}


def test_the_first_bookmarks_are_read(tmp_path):
    shutil.copy(Path(__file__).parents[2] / "samples" / "bookmarks-v1.json", tmp_path / "bookmarks.json")
    key = key_of("webhook https://example.org/hook")
    assert Bookmarks(tmp_path, {key: None}, 99).seqs == {key: 41}
