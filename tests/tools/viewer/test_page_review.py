"""Review answers "when was it last seen?" as `keepsight events` does, in the browser's time zone."""

import csv
import os
from contextlib import closing
from datetime import UTC, datetime

import cv2
import numpy as np
import pytest

from keepsight.stream.store.journal import Journal
from keepsight.tools.demo import scene
from support.browser import choose, expect, go_to, notice, press
from support.camera_run import CLOCK, ROBOT, CameraRun, picture_of
from support.cli import keepsight
from support.pipeline import Program

MIDNIGHT = datetime(2024, 10, 27, tzinfo=UTC).timestamp()  # 02:00 in Paris; an hour later it is 02:00 again
PARIS = {"timezone_id": "Europe/Paris"}


def ended(track, label, first, last, source="yard", **stays):
    """Times are minutes after `MIDNIGHT`."""
    stays = {zone: [[MIDNIGHT + 60 * minute for minute in stay]] for zone, stay in stays.items()}
    times = {"first_seen": MIDNIGHT + 60 * first, "last_seen": MIDNIGHT + 60 * last, "time": MIDNIGHT + 60 * last}
    zones = {"zones": [], "zone_stays": stays, "zone_seconds": {zone: b - a for zone, ((a, b),) in stays.items()}}
    return {"type": "end", "reason": "left", "source": source, "track": track, "label": label} | times | zones


@pytest.fixture(scope="module")
def desk(tmp_path_factory, demo_model):
    """The bin and the van came before more visits than one page holds. The van's second visit was stored first."""
    with CameraRun(tmp_path_factory.mktemp("review"), demo_model, timeout=3) as desk:
        desk.data.mkdir()
        with closing(Journal(desk.data, durable=False)) as journal:
            journal.write(
                {"type": "new", "source": source, "track": 1, "time": MIDNIGHT} for source in ("lane", "yard")
            )
            journal.write([ended(1, "bin", -200, 150, "lane", kerb=(-200, -100))])
            journal.write([ended(2, "van", 85, 95), ended(1, "van", 25, 35)])
            journal.write(ended(track, "cat", 200 + track, 200.5 + track) for track in range(3, 208))
        desk.start()
        yield desk


def answer(page):
    return page.get_by_role("region", name="Last seen")


def visits(page):
    return page.locator(".visit b")


def agrees(page, desk, *filters):
    """Expect the visits that the command prints, and its time for the last of them."""
    printed = keepsight("events", "--data", desk.data, "--visits", *filters).records
    expect(visits(page)).to_have_text([f"{visit['label']} #{visit['track']}" for visit in printed])
    shown = datetime.fromisoformat(answer(page).locator("time").get_attribute("datetime")).timestamp()
    assert shown == pytest.approx(printed[0]["seen_until"], abs=0.002)


def test_the_answer_covers_the_whole_history_by_object_source_and_zone(desk, visit):
    page = visit("review", **PARIS)
    expect(page.get_by_text("The latest 200 visits")).to_be_visible()
    choose(page, "Object", "cat")
    press(page, "Show older")
    agrees(page, desk, "--label", "cat")
    choose(page, "Object", "All")
    choose(page, "Source", "lane")
    expect(answer(page)).to_contain_text("27 Oct 2024, 03:30:00 CET")
    agrees(page, desk, "--source", "lane")
    choose(page, "Zone", "kerb")
    expect(answer(page)).to_contain_text("bin was last seen in kerb on lane27 Oct 2024, 00:20:00 CEST")
    agrees(page, desk, "--zone", "kerb")


def test_times_are_the_browsers_through_the_hour_that_summer_time_repeats(desk, visit):
    page = visit("review?label=van", **PARIS)
    expect(page.locator(".visit")).to_contain_text(["02:25:00 CET", "02:25:00 CEST"])
    choose(page, "Object", "All")
    choose(page, "Time", "Between…")
    page.get_by_label("From", exact=True).fill("2024-10-27T02:20")
    page.get_by_label("To", exact=True).fill("2024-10-27T02:40")
    expect(visits(page)).to_have_text(["bin #1", "van #1"])
    for which in page.get_by_role("combobox", name="Which of the two").all():
        which.select_option(label="Second (CET)")
    page.reload()
    expect(visits(page)).to_have_text(["bin #1", "van #2"])
    agrees(page, desk, "--start", MIDNIGHT + 80 * 60, "--stop", MIDNIGHT + 100 * 60)


def test_the_last_hour_goes_by_the_pipelines_clock_if_the_browsers_is_wrong(desk, open_tab):
    page = open_tab()
    page.clock.set_fixed_time(MIDNIGHT)
    page.goto(f"{desk.run.address}/#review?period=3600")
    expect(answer(page)).to_be_visible()
    expect(visits(page).filter(has_text="cat")).to_have_count(0)


def test_the_report_plots_the_sums_that_the_command_prints(desk, visit):
    page = visit("review?label=van&show=report&by=hour&measure=seconds", **PARIS)
    question = "events", "--data", desk.data, "--label", "van", "--by", "hour", "--csv"
    with Program(desk.folder, *question, env=os.environ | {"TZ": "Europe/Paris"}) as command:
        assert command.wait() == 0
    rows = csv.DictReader((command.folder / "out").read_text("utf-8-sig").splitlines())
    assert [(row["hour"][-11:], row["visits"], float(row["seconds"])) for row in rows] == [
        ("02:00+02:00", "1", 600),
        ("02:00+01:00", "1", 600),
    ]
    expect(page.locator("tbody tr")).to_have_text([f"27 Oct 2024, 02:00 {zone}van110 min0" for zone in ("CEST", "CET")])
    first, second = (column.bounding_box() for column in page.locator(".columns .stack").all())
    assert first["height"] == second["height"] > 100
    assert second["x"] == pytest.approx(first["x"] + first["width"], abs=1)


def test_what_an_offline_camera_saw_last_is_not_said_to_be_there_now(desk, visit):
    page, watching = visit("review?label=clock"), visit("watch")
    expect(answer(page)).to_contain_text("clock is on desk now")
    desk.camera = "off"
    try:
        expect(watching.locator(".cover")).to_contain_text("Offline: it answers 503")
        expect(answer(page)).to_contain_text("It had not left when the pictures stopped")
    finally:
        desk.camera = "on"
    expect(watching.locator(".cover")).to_be_hidden()
    expect(answer(page)).to_contain_text("clock is on desk now")


def test_a_visit_is_told_of_while_it_goes_on_and_after_a_renaming_a_kill_and_a_restart(desk, visit):
    page = visit("review?label=robot", **PARIS)
    expect(answer(page)).to_contain_text("robot is on desk now")
    for x in range(85, 125, 5):
        desk.show(moved := scene.Pose("robot", x, ROBOT.y), CLOCK)
        desk.wait_for_frames(2)
    desk.show(CLOCK)
    expect(answer(page)).to_contain_text("It left")
    agrees(page, desk, "--label", "robot")
    image = answer(page).get_by_role("img")
    expect(image).to_have_js_property("naturalWidth", 320)
    shown = cv2.imdecode(np.frombuffer(desk.run.ask(f"/{image.get_attribute('src')}").body, np.uint8), 1)
    assert cv2.norm(shown, picture_of(moved, CLOCK)) < cv2.norm(shown, picture_of(ROBOT, CLOCK))
    press(page, "Picture and clip")
    expect(page.locator("video")).to_have_js_property("videoWidth", 320)
    press(page, "Close")

    other = visit("teach")
    press(other, "Rename robot")
    other.keyboard.type("droid\n")
    expect(notice(other)).to_contain_text("Renamed")
    other.close()
    expect(answer(page)).to_contain_text("droid was last seen on desk")

    choose(page, "Object", "clock")
    expect(answer(page)).to_contain_text("clock is on desk now")
    desk.kill()
    expect(answer(page)).to_contain_text("It had not left when the pictures stopped")
    desk.show()
    desk.start()
    expect(answer(page)).to_contain_text("It was interrupted")
    agrees(page, desk, "--label", "clock")
    go_to(page, "Review")
    choose(page, "Object", "droid")
    agrees(page, desk, "--label", "droid")
