"""Rules are set in the page, and their alerts are shown there."""

from support.browser import button, choose, expect, notice, press
from support.camera_run import ROBOT


def rules(desk):
    return {one["name"]: {key: value for key, value in one["rule"].items() if value} for one in desk.rules()}


def test_a_rule_made_in_the_page_raises_an_alert_with_its_picture(desk, visit):
    desk.run.wait_for(lambda: "clock" in desk.run.labels_in_view())
    page = visit("alerts")
    press(page, "New rule")
    page.get_by_label("Name").fill("<i>gone")
    choose(page, "Object", "clock")
    choose(page, "For at least: unit", "seconds")
    press(page, "Save rule")
    expect(page.locator(".rule").first).to_contain_text("When clock is missing for 1 s")
    assert "<i>gone" in (desk.data / "zones.json").read_text()

    desk.wait_for_frames(3)  # so that the rule has seen the clock
    desk.show(ROBOT)
    expect(page.locator("#alarm")).to_have_text("Alert: <i>gone (desk)")
    page.get_by_role("button", name="Alert: <i>gone").click()
    expect(page.get_by_alt_text("Snapshot")).to_have_js_property("naturalHeight", 480)  # last seen, above now
    press(page, "Close")
    press(page, "Remove <i>gone")
    expect(page.locator("#alarm")).to_be_hidden()
    assert rules(desk) == {}


def test_what_waits_for_a_destination_is_shown_with_its_last_error(desk, visit):
    page = visit("alerts")
    backlog = {"name": "the webhook", "waiting": 12, "waiting_alerts": 1, "failing": True}
    desk.run.control.set_destinations([backlog | {"error": "it answered 503", "error_time": 1.7e9}])
    for words in "The webhook", "12 events, with 1 alert", "it answered 503", "failing":
        expect(page.locator(".destination")).to_contain_text(words)
    desk.run.control.set_destinations([])
    expect(page.get_by_label("Delivery")).to_be_hidden()


def test_a_blind_rule_needs_no_object_and_one_that_is_off_says_so(desk, visit):
    page = visit("alerts")
    expect(page.locator(".rule .pill")).to_have_text("off")
    press(page, "New rule")
    page.get_by_label("Name").fill("down")
    choose(page, "Alert when it", "cannot be seen: the camera is blind")
    choose(page, "For at least: unit", "seconds")
    press(page, "Save rule")
    page.get_by_role("button", name="Alert: down").click()
    expect(page.get_by_role("dialog")).to_contain_text("its picture is frozen")
    assert rules(desk) == {"down": {"when": "blind", "seconds": 1}}


def test_a_rule_for_a_line_is_edited_without_overwriting_another_tabs_edit_unasked(desk, visit):
    desk.draw("line", gate=[[0.5, 0], [0.5, 1]])
    page = visit("alerts")
    press(page, "New rule")
    page.get_by_label("Name").fill("in")
    for field, option in {
        "Object": "robot",
        "Alert when it": "crosses a line",
        "Line": "gate",
        "Direction": "left",
    }.items():
        choose(page, field, option)
    press(page, "Save rule")
    press(page, "Edit in")
    rule = {"when": "crossed", "object": "robot", "line": "gate", "direction": "left"}
    assert rules(desk) == {"in": rule}

    desk.run.control.set_rule({"name": "in", "rule": rule | {"cooldown": 5}}, {"name": "in", "rule": rule})
    choose(page, "Direction", "right")
    press(page, "Save rule")
    expect(page.get_by_role("dialog")).to_contain_text("changed or removed meanwhile")
    assert rules(desk) == {"in": rule | {"cooldown": 5}}
    press(page, "Save rule")
    expect(button(page, "Save rule")).to_have_count(0)
    assert rules(desk) == {"in": rule | {"direction": "right"}}
    press(notice(page), "Undo")
    expect(notice(page)).to_contain_text("Undone")
    assert rules(desk) == {"in": rule | {"cooldown": 5}}
