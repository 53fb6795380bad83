"""The page says what is so when a camera, the disk, the pipeline or the connection fails, and recovers by itself."""

import os
import signal
from contextlib import contextmanager, suppress

from keepsight.engine import Model
from keepsight.tools.viewer.pipeline import Arrivals
from support.browser import button, drag, error, expect, go_to, held_back, notice, press, wait_for_picture
from support.pipeline import is_alive


def state_of_camera(page):
    return page.get_by_role("region", name="desk").locator(".pill")


@contextmanager
def frozen(desk, role):
    (pid,) = desk.run.pids(role)
    os.kill(pid, signal.SIGSTOP)
    try:
        yield
    finally:
        with suppress(ProcessLookupError):  # the supervisor has replaced it
            os.kill(pid, signal.SIGCONT)


def test_a_camera_is_live_only_while_its_frames_arrive(desk, visit):
    page = visit("watch")
    cover = page.locator(".cover")
    expect(state_of_camera(page)).to_have_text("live")
    desk.camera = "silent"
    expect(state_of_camera(page)).to_have_text("no frames")
    expect(cover).to_have_text("No frames")
    desk.camera = "on"
    expect(state_of_camera(page)).to_have_text("live")
    expect(cover).to_be_hidden()


def test_a_resting_camera_has_not_stalled_between_its_keyframes():
    arrivals, camera = Arrivals(0), {"online": True, "playback": None, "resting": False}
    for second in range(4):
        arrivals.take(camera | {"frames": second}, second)
    assert arrivals.is_stalled(9)
    arrivals.take(camera | {"frames": 3, "resting": True}, 4)
    assert not arrivals.is_stalled(9)
    assert arrivals.is_stalled(20)


def test_a_connection_that_falls_silent_is_shown_as_lost_and_comes_back(desk, visit):
    page = visit("watch")
    expect(state_of_camera(page)).to_have_text("live")
    with frozen(desk, "viewer"):
        expect(page.locator("#connection")).to_have_text("Disconnected")
        expect(state_of_camera(page)).to_have_text("no connection")
    expect(state_of_camera(page)).to_have_text("live")
    expect(page.locator(".cover")).to_be_hidden()


def test_a_zone_is_called_saved_only_once_it_is_on_disk_and_outlasts_a_failure(desk, visit):
    page, path = visit("zones"), desk.data / "zones.json"
    wait_for_picture(page)
    press(page, "New zone")
    drag(page, (0.2, 0.2), (0.6, 0.6))
    path.unlink()
    path.mkdir()
    try:
        page.keyboard.type("shelf\n")
        expect(error(page)).to_contain_text("zones.json")
    finally:
        path.rmdir()
    assert desk.drawn("zones") == {}

    go_to(page, "Watch")
    go_to(page, "Zones")
    with held_back(page, "areas"):
        press(page, "Save zone")
        expect(page.locator("#busy")).to_have_text("Saving…")
        expect(notice(page)).to_be_empty()
    expect(notice(page)).to_contain_text("Saved shelf")
    assert "shelf" in path.read_text()


def test_a_correction_that_fails_stays_open_to_be_sent_again(desk, visit):
    page = visit("watch")
    page.locator(".detection", has_text="clock").click()
    page.route("**/api/model/reject", lambda request: request.abort(), times=1)
    press(page, "Not this")
    expect(error(page)).to_contain_text("may not have been saved")
    press(page, "Not this")
    expect(notice(page)).to_contain_text("this is not clock")
    expect(error(page)).to_be_empty()
    assert len(Model.load(desk.model).negatives) == 1


def test_a_box_and_its_name_outlast_the_death_of_the_viewer(desk, visit):
    page = visit("teach")
    wait_for_picture(page)
    with page.expect_response("**/api/pictures/freeze"):
        drag(page, (0.1, 0.2), (0.4, 0.75))
    page.keyboard.type("toy")
    (viewer,) = desk.run.pids("viewer")
    with page.expect_websocket():
        os.kill(viewer, signal.SIGKILL)
        desk.run.wait_for(lambda: not is_alive(viewer) and desk.run.log.count(desk.run.address) > 1)
    expect(page.locator("#connection")).to_have_text("Running")
    button(page, "Teach").click()
    expect(notice(page)).to_contain_text("Learned toy")
    assert len(desk.view_ids("toy")) == 1
