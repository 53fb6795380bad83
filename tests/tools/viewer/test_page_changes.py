"""A change reaches what the user pointed at, whatever has happened meanwhile, or else it is refused."""

from keepsight.engine import Model
from keepsight.engine.files.locking import locked
from support.browser import button, drag, error, expect, held_back, notice, press, wait_for_picture

SQUARE = [[0.1, 0.1], [0.4, 0.1], [0.4, 0.4], [0.1, 0.4]]
TRIANGLE = [[0.5, 0.5], [0.9, 0.5], [0.9, 0.9]]


def card(page, label):
    return page.get_by_role("article", name=label, exact=True)


def change(desk, action, **body):
    """Do what another tab would."""
    assert desk.run.ask(f"/api/model/{action}", body).status == 200


def test_views_are_removed_as_pointed_at_while_another_change_is_under_way(desk, visit):
    page, robots, clocks = visit("teach"), desk.view_ids("robot"), desk.view_ids("clock")
    expect(card(page, "robot")).to_be_visible()
    with locked(desk.model):
        for name in "1 of clock", "1 of robot", "2 of robot":
            press(page, f"Remove view {name}")
        expect(page.locator("#busy")).to_contain_text("Waiting for another program's change")
        expect(notice(page)).to_be_empty()
    expect(card(page, "robot")).to_contain_text("1 view")
    assert (desk.view_ids("robot"), desk.view_ids("clock")) == (robots[2:], clocks[1:])


def test_a_view_that_another_tab_has_removed_is_not_mistaken_for_the_next(desk, visit):
    page, other, robots = visit("teach"), visit("teach"), desk.view_ids("robot")
    with held_back(page, "model/remove-view"):
        press(page, "Remove view 1 of robot")
        press(other, "Remove view 1 of robot")
        expect(notice(other)).to_contain_text("Removed a view of robot")
    expect(error(page)).to_contain_text("removed already")
    assert desk.view_ids("robot") == robots[1:]


def test_undo_takes_back_its_own_change_and_not_another_tabs(desk, visit):
    page = visit("teach")
    press(page, "Remove juice")
    with held_back(page, "model/undo"):
        press(notice(page), "Undo")
        change(desk, "remove", label="cassette")
    expect(error(page)).to_contain_text("nothing was undone")
    assert Model.load(desk.model).labels == ("clock", "robot")


def test_renaming_and_not_this_follow_an_object_whose_name_has_passed_to_another(desk, visit):
    renaming, correcting, robots = visit("teach"), visit("watch"), desk.view_ids("robot")
    press(renaming, "Rename robot")
    with correcting.expect_response("**/api/model?"):
        correcting.locator(".detection", has_text="robot").click()
    change(desk, "rename", label="robot", name="droid", join=False)
    change(desk, "rename", label="juice", name="robot", join=False)

    press(correcting, "Not this")
    expect(notice(correcting)).to_contain_text("this is not droid")
    renaming.keyboard.type("toy\n")
    expect(notice(renaming)).to_contain_text("Renamed droid to toy")
    assert desk.view_ids("toy") == robots
    assert [negative.label for negative in Model.load(desk.model).negatives] == ["toy"]


def test_removing_an_object_that_is_gone_spares_the_one_that_has_its_name_now(desk, visit):
    page, juices = visit("teach"), desk.view_ids("juice")
    with held_back(page, "model/remove"):
        press(page, "Remove robot")
        change(desk, "remove", label="robot")
        change(desk, "rename", label="juice", name="robot", join=False)
    expect(error(page)).to_contain_text("Robot has been removed or replaced meanwhile")
    assert desk.view_ids("robot") == juices


def test_objects_are_joined_only_on_purpose_and_a_refused_name_stays_typed(desk, visit):
    page = visit("teach")
    press(page, "Rename juice")
    page.keyboard.type("cassette\n")
    expect(page.get_by_role("dialog")).to_contain_text("There is an object cassette already")
    expect(page.get_by_role("dialog").get_by_role("textbox")).to_have_value("cassette")
    page.get_by_role("switch", name="Join").check()
    press(page, "Rename")
    expect(card(page, "cassette")).to_contain_text("6 views")


def test_a_double_click_removes_one_zone_though_the_next_moves_under_the_pointer(desk, visit):
    desk.draw("zone", a=SQUARE, b=TRIANGLE)
    page = visit("zones")
    press(page, "Remove a")
    expect(button(page, "Edit a")).to_have_count(0)
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    press(notice(page), "Undo")
    expect(notice(page)).to_contain_text("Undone: Removed a")
    assert desk.drawn("zones").keys() == {"a", "b"}


def test_a_zone_is_saved_and_undone_without_touching_what_another_tab_did(desk, visit):
    desk.draw("zone", a=SQUARE, b=TRIANGLE, c=SQUARE)
    page, other = visit("zones"), visit("zones")
    press(page, "Edit b")
    press(other, "Remove a")
    expect(button(page, "Edit a")).to_have_count(0)
    page.get_by_label("Name").fill("bench")
    press(page, "Save zone")
    expect(notice(page)).to_contain_text("Saved bench")
    assert desk.drawn("zones") == {"bench": TRIANGLE, "c": SQUARE}

    with held_back(page, "areas"):
        press(notice(page), "Undo")
        press(other, "Remove c")
        expect(notice(other)).to_contain_text("Removed c")
    expect(notice(page)).to_contain_text("Undone")
    assert desk.drawn("zones") == {"b": TRIANGLE}


def test_a_line_that_another_tab_has_moved_is_overwritten_only_after_a_warning(desk, visit):
    first, moved = [[0.5, 0.1], [0.5, 0.9]], [[0.2, 0.1], [0.2, 0.9]]
    desk.draw("line", gate=first)
    page = visit("zones")
    wait_for_picture(page)
    press(page, "Edit gate")
    drag(page, first[0], (0.8, 0.1))
    desk.draw("line", gate=moved)
    expect(page.locator(".zone-name:visible")).to_have_text("gate")
    press(page, "Save line")
    expect(error(page)).to_be_visible()
    assert desk.drawn("lines") == {"gate": moved}
    press(page, "Save it all the same")
    expect(notice(page)).to_contain_text("Saved gate")
    assert round(desk.drawn("lines")["gate"][0][0], 1) == 0.8
