"""Boxes, zones and lines are drawn with a mouse, a finger or the keyboard, and saved as they were drawn."""

import cv2
import numpy as np
import pytest

from keepsight.engine import Model
from support.browser import (
    PHONE,
    button,
    drag,
    expect,
    fits_the_screen,
    go_to,
    held_back,
    notice,
    on_screen,
    press,
    shares_of,
    swipe,
    wait_for_picture,
)
from support.camera_run import CLOCK, HEIGHT, ROBOT, WIDTH, picture_of


def near(expected):
    return pytest.approx(np.array(expected), abs=0.01)


def taught_pixels(desk, label):
    """Return what lies in the box of the object's last view."""
    view = [view for view in Model.load(desk.model).views if view.label == label][-1]
    x, y, width, height = map(round, view.box)
    return view.image[y : y + height, x : x + width, :3]


def shows(pixels, picture, left, top, right, bottom):
    part = picture[round(top * HEIGHT) : round(bottom * HEIGHT), round(left * WIDTH) : round(right * WIDTH)]
    return cv2.absdiff(*(cv2.resize(one, (16, 16), interpolation=cv2.INTER_AREA) for one in (pixels, part))).mean() < 8


def save_as(page, name):
    page.get_by_label("Name").fill(name)
    page.keyboard.press("Enter")
    expect(notice(page)).to_contain_text(f"Saved {name}")


def test_a_box_is_drawn_in_any_direction_and_past_the_edge_and_slips_leave_it_alone(visit):
    page = visit("teach")
    box = page.locator(".selection")
    wait_for_picture(page)
    page.mouse.click(*on_screen(page, 0.5, 0.5))
    expect(button(page, "Teach")).to_be_disabled()
    for start, end, expected in [
        ((0.6, 0.7), (0.2, 0.3), (0.2, 0.3, 0.4, 0.4)),
        ((0.7, 0.2), (0.4, 1.2), (0.4, 0.2, 0.3, 0.8)),
        ((-0.015, 0.6), (0.3, -0.3), (0, 0, 0.3, 0.6)),
        ((0.31, 0.6), (0.51, 0.8), (0, 0, 0.5, 0.8)),  # its corner, taken a little off centre
    ]:
        drag(page, start, end)
        assert shares_of(page, box) == near(expected)

    page.mouse.click(*on_screen(page, 0.9, 0.9))
    drag(page, (0.9, 0.1), (0.9, 0.6))
    drag(page, (0.9, 0.1), (0.6, 0.6), release=False)
    page.keyboard.press("Escape")
    page.mouse.up()
    page.set_viewport_size({"width": 500, "height": 900})
    assert shares_of(page, box) == near((0, 0, 0.5, 0.8))
    page.keyboard.press("Escape")
    expect(box).to_be_hidden()


def test_a_box_is_taught_from_the_frame_that_was_shown_even_if_the_pipeline_has_let_it_go(desk, visit):
    page = visit("teach")
    expect(page.locator(".detection", has_text="robot")).to_be_visible()
    with held_back(page, "pictures/freeze"):
        drag(page, (0.1, 0.2), (0.4, 0.75))
        frame = int(page.locator(".stage").get_attribute("data-frame"))
        desk.show(CLOCK)
        desk.run.wait_for(lambda: desk.run.control.jpeg("desk", frame, 16) is None)
    page.keyboard.type("toy\n")
    expect(notice(page)).to_contain_text("Learned toy")
    assert shows(taught_pixels(desk, "toy"), picture_of(ROBOT), 0.1, 0.2, 0.4, 0.75)


def test_a_finger_draws_a_box_a_zone_and_a_line_on_a_phone(desk, visit):
    page = visit("teach", **PHONE)
    expect(page.locator(".detection", has_text="clock")).to_be_visible()
    swipe(page, (0.86, 0.74), (0.58, 0.34))
    page.get_by_label("Name", exact=True).fill("alarm")
    button(page, "Teach").tap()
    expect(notice(page)).to_contain_text("Learned alarm")
    assert shows(taught_pixels(desk, "alarm"), picture_of(CLOCK), 0.58, 0.34, 0.86, 0.74)

    go_to(page, "Zones")
    wait_for_picture(page)
    button(page, "New zone").tap()
    for corner in (0.1, 0.1), (0.6, 0.2), (0.3, 0.8), (0.1, 0.1):
        page.touchscreen.tap(*on_screen(page, *corner))
    swipe(page, (0.6, 0.2), (1.08, 0.3))
    save_as(page, "shelf")
    button(page, "New line").tap()
    swipe(page, (0.7, 0.9), (0.6, -0.2))
    save_as(page, "gate")
    assert np.array(desk.drawn("zones")["shelf"]) == near([(0.1, 0.1), (1, 0.3), (0.3, 0.8)])
    assert np.array(desk.drawn("lines")["gate"]) == near([(0.7, 0.9), (0.6, 0)])
    for name in "Watch", "Review", "Alerts", "Questions":
        go_to(page, name)
        expect(page.locator(".detection, .visit, .rule, .empty:visible").first).to_be_visible()
        assert fits_the_screen(page), name


def test_a_mouse_draws_zones_by_dragging_or_clicking_and_slips_save_nothing(desk, visit):
    page = visit("zones")
    corners = page.locator(".corner")
    wait_for_picture(page)
    press(page, "New zone")
    page.mouse.click(*on_screen(page, 0.5, 0.5), button="right")
    drag(page, (0.2, 0.2), (0.6, 0.6), release=False)
    page.keyboard.press("Escape")
    page.mouse.up()
    expect(corners).to_have_count(0)
    drag(page, (1.015, 0.9), (0.6, 0.3))
    save_as(page, "right")

    press(page, "New zone")
    for x in 0.1, 0.3, 0.5:
        page.mouse.click(*on_screen(page, x, 0.2))
    expect(corners).to_have_count(3)
    expect(button(page, "Save zone")).to_be_disabled()  # it has no inside
    page.mouse.dblclick(*on_screen(page, 0.3, 0.7))
    save_as(page, "left")

    press(page, "Edit left")
    drag(page, (0.3, 0.7), (0.3, 0.9))
    page.keyboard.press("Escape")
    zones = desk.drawn("zones")
    assert np.array(zones["right"]) == near([(1, 0.9), (0.6, 0.9), (0.6, 0.3), (1, 0.3)])
    assert np.array(zones["left"]) == near([(0.1, 0.2), (0.3, 0.2), (0.5, 0.2), (0.3, 0.7)])


def test_the_keyboard_alone_draws_a_box_and_a_line(desk, visit):
    page = visit("teach")
    wait_for_picture(page)
    for key in "f", "ArrowLeft", "ArrowLeft", "Shift+ArrowDown", "Shift+ArrowDown", "Enter":
        page.keyboard.press(key)
    expect(page.get_by_role("combobox", name="Name")).to_be_focused()
    assert shares_of(page, page.locator(".selection")) == pytest.approx((0.38, 0.4, 0.2, 0.22), abs=0.003)

    page.keyboard.press("Escape")
    page.keyboard.press("3")
    button(page, "New line").press("Enter")
    page.keyboard.press("Enter")
    for key in "Shift+Tab", "ArrowRight", "ArrowRight", "Tab":
        page.keyboard.press(key)
    page.keyboard.type("gate\n")
    expect(notice(page)).to_contain_text("Saved gate")
    assert np.array(desk.drawn("lines")["gate"]) == near([(0.5, 0.1), (0.52, 0.9)])
