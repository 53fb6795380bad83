"""There, gone or cannot tell, in the page: through darkness, the user's corrections, restarts and a nudged camera."""

import signal
from dataclasses import replace

import numpy as np

from keepsight.stream.store.database import is_held
from support.browser import button, drag, error, expect, go_to, notice, press, wait_for_picture
from support.camera_run import CLOCK, ROBOT, WIDTH, picture_of
from support.pipeline import wait_until

DARK = np.zeros_like(picture_of())
DISGUISED = ROBOT, replace(CLOCK, label="juice")
WRONG = "Wrong, it is there"


def watch_for(desk, name, **rule):
    desk.run.control.set_rule({"name": name, "rule": {"source": "desk"} | rule})


def restart(desk, picture, how):
    desk.run.stop(how)
    wait_until(lambda: not is_held(desk.data))
    desk.show_picture(picture)
    desk.start()


def test_a_look_that_the_user_vouches_for_outlasts_a_restart_in_the_dark_until_the_object_is_taken(desk, visit):
    watch_for(desk, "gone", when="absent", object="clock", seconds=0.5)
    page, watching = visit("alerts"), visit("watch")
    rule, by_looks = page.get_by_role("region", name="Rules"), watching.locator(".by-looks", has_text="clock")
    expect(watching.locator(".detection", has_text="clock")).to_be_visible()
    desk.wait_for_frames(16)  # it has come to rest
    desk.show_picture(DARK)
    expect(watching.locator(".covered", has_text="clock")).to_contain_text("cannot tell")
    expect(rule.locator(".pill").first).to_have_text("cannot tell")

    desk.show(ROBOT)
    expect(button(watching, WRONG)).to_be_visible()
    desk.show(*DISGUISED)
    expect(watching.locator(".detection", has_text="juice")).to_be_visible()
    press(rule, WRONG)
    expect(by_looks).to_contain_text("by its looks")
    expect(button(watching, WRONG)).to_have_count(0)
    press(notice(page), "Undo")
    expect(button(watching, WRONG)).to_be_visible()
    watching.get_by_role("button", name="Alert: gone").first.click()
    press(watching.get_by_role("dialog"), WRONG)
    expect(rule.locator(".pill").first).to_have_text("quiet")

    restart(desk, DARK, signal.SIGKILL)
    desk.wait_for_frames(24)
    expect(watching.locator(".doubt")).to_contain_text("clock")
    expect(rule.locator(".pill").first).to_have_text("cannot tell")
    page.goto(f"{desk.run.address}/#review?label=clock")
    expect(page.get_by_role("region", name="Last seen")).to_contain_text("cannot tell whether it is there now")
    desk.show(*DISGUISED)
    expect(by_looks).to_be_visible()
    assert desk.run.events("alert") == []

    watch_for(desk, "juice gone", when="absent", object="juice", seconds=600)
    names = {one["name"]: one["rule"]["object"] for one in desk.rules()}
    history = {label: past_visits(desk, label) for label in ("clock", "juice")}
    joined = desk.run.ask("/api/model/rename", {"label": "juice", "name": "clock", "join": True}).json
    assert {one["rule"]["object"] for one in desk.rules()} == {"clock"}
    assert past_visits(desk, "clock") >= history["clock"] | history["juice"]
    assert desk.run.ask("/api/model/undo", {"change": joined["change"]}).status == 200

    def is_as_before_the_joining():
        clocks, juices = past_visits(desk, "clock"), past_visits(desk, "juice")
        assert {one["name"]: one["rule"]["object"] for one in desk.rules()} == names
        return clocks >= history["clock"] and juices >= history["juice"] > set() and not clocks & juices

    assert is_as_before_the_joining()
    restart(desk, picture_of(ROBOT), signal.SIGINT)
    assert is_as_before_the_joining()
    go_to(page, "Alerts")
    expect(button(rule, WRONG)).to_be_visible()
    assert [alert["rule"] for alert in desk.run.events("alert")] == ["gone"]

    desk.show(*DISGUISED)
    by_looks.dispatch_event("click")  # the juice's box lies over it
    (track,) = (one["track"] for one in desk.run.control.tracks() if one["label"] == "clock")
    press(watching, "Not this")
    desk.run.wait_for(lambda: track in [event["track"] for event in desk.run.events("end")])
    expect(error(watching)).to_be_empty()


def past_visits(desk, label):
    return {visit["track"] for visit in desk.run.control.visits(200, label=label)}


def test_a_zone_that_has_followed_a_nudge_is_renamed_edited_and_put_back(desk, visit):
    drawn = np.array([[0.1, 0.3], [0.45, 0.3], [0.45, 0.9], [0.1, 0.9]])
    moved = drawn + np.array([16 / WIDTH, 0])

    def lies(name, points):
        return desk.drawn("zones").keys() == {name} and np.allclose(desk.drawn("zones")[name], points, atol=0.01)

    desk.wait_for_frames(8)
    desk.draw("zone", left=drawn.tolist())
    watch_for(desk, "parked", when="present", object="robot", zone="left")
    (stay,) = desk.run.wait_for(lambda: desk.run.control.visits(1, label="robot", zone="left"))
    desk.show_picture(np.pad(picture_of(ROBOT, CLOCK), [(0, 0), (16, 0), (0, 0)], "reflect")[:, :WIDTH].copy())
    desk.run.wait_for(lambda: lies("left", moved))
    desk.run.ask("/api/status")

    page = visit("zones")
    wait_for_picture(page)
    press(page, "Edit left")
    page.get_by_label("Name").fill("bay")
    press(page, "Save zone")
    expect(notice(page)).to_contain_text("Saved bay")
    assert lies("bay", moved) and desk.rules()[0]["rule"]["zone"] == "bay"
    assert desk.run.control.visits(1, label="robot", zone="bay")[0]["track"] == stay["track"]
    press(notice(page), "Undo")
    expect(notice(page)).to_contain_text("Undone")
    assert lies("left", moved)

    press(page, "Edit left")
    drag(page, moved[0], (0.05, 0.1))
    press(page, "Save zone")
    expect(notice(page)).to_have_text("Saved leftUndo")
    assert lies("left", [(0.05, 0.1), *moved[1:]])
    press(notice(page), "Undo")
    expect(notice(page)).to_contain_text("Undone")
    assert lies("left", moved)
    desk.show(ROBOT, CLOCK)
    desk.run.wait_for(lambda: lies("left", drawn))
