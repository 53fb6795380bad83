"""The page as a new user meets it, from start to end, in Chromium."""

import os
import re
import shutil

import cv2
import numpy as np
import pytest

from keepsight.engine import Model
from keepsight.engine.boxes import iou
from keepsight.engine.pictures.photos import write_photo
from keepsight.tools.demo import artwork, scene
from support import filming
from support.browser import PHONE, drag, expect, fits_the_screen, go_to, on_screen, press, shares_of
from support.viewer import ViewedRun

CLOCK = next(truth.box for truth in scene.frame_at(0)[1] if truth.label == "clock")
LOOK_ALIKE = (300, 20, 84, 92)
SIZE = np.array([scene.WIDTH, scene.HEIGHT])


@pytest.fixture
def page(open_tab, demo_model):
    """Teaching the demo's model compiles the kernels, which on a fresh install outlasts any wait for the page."""
    return open_tab()


def draw_box(page, box):
    drag(page, box[:2] / SIZE, np.add(box[:2], box[2:]) / SIZE)


def drawn_box(page, locator):
    """Return where an element lies in the scene's pixels."""
    return tuple(shares_of(page, locator) * np.tile(SIZE, 2))


def with_a_look_alike(image):
    """Add another clock, which differs by a sticker on its face."""
    other = artwork.shrink(artwork.sprite("clock"), 1 / artwork.OVERSAMPLING)
    cv2.circle(other, (42, 64), 9, (200, 120, 40, 255), cv2.FILLED)
    artwork.paste(image, other, *LOOK_ALIKE[:2], shadow=4)
    return image


def test_from_no_model_to_a_corrected_detection_in_a_zone_and_in_the_history(page, tmp_path):
    filming.write_video(tmp_path / "desk.mp4", map(with_a_look_alike, filming.frames(2)))
    model = tmp_path / "things.keepsight"
    arguments = (
        model,
        tmp_path / "desk.mp4",
        "--new",
        "--realtime",
        "--loop",
        "--max-fps",
        8,
        "--data",
        tmp_path / "data",
    )
    detections = page.locator(".detection")
    with ViewedRun(tmp_path, *arguments) as run:
        page.goto(run.address)
        page.get_by_role("link", name="Teach your first object").click()
        page.locator(".stage[data-frame]").wait_for()
        processes = run.pids()
        press(page, "Freeze picture")
        page.locator(".stage.editing").wait_for()
        draw_box(page, CLOCK)
        page.keyboard.type("clock\n")
        expect(page.get_by_role("article", name="clock")).to_contain_text("1 view")
        expect(detections).to_have_count(2)
        assert Model.load(model).labels == ("clock",)

        go_to(page, "Watch")
        expect(detections).to_have_count(2)
        page.get_by_role("switch", name="Matched parts").check()
        expect(page.locator(".part").first).to_be_visible()
        max(detections.all(), key=lambda box: iou(drawn_box(page, box), LOOK_ALIKE)).click(force=True)
        press(page, "Not this")
        expect(page.get_by_text("Learned that this is not clock")).to_be_visible()
        expect(page.get_by_role("region", name="Events")).to_contain_text("left, after")
        expect(detections).to_have_count(1)
        assert iou(drawn_box(page, detections), CLOCK) > 0.6
        assert run.pids() == processes

        go_to(page, "Zones")
        page.locator(".stage[data-frame]").wait_for()
        press(page, "New zone")
        for corner in [(20, 330), (220, 330), (220, 470), (20, 470)]:
            page.mouse.click(*on_screen(page, *corner / SIZE))
        page.get_by_label("Name").fill("shelf")
        press(page, "Save zone")
        run.wait_for(lambda: any(event.get("entered") == ["shelf"] for event in run.events()))

    with ViewedRun(tmp_path, *arguments) as run:
        page.goto(run.address)
        expect(page.locator(".zone-name")).to_have_text("shelf")
        expect(detections).to_have_count(1)
        go_to(page, "Review")
        visits = page.get_by_role("list", name="Visits").get_by_role("button")
        expect(visits).to_have_count(3)
        page.get_by_role("combobox", name="Zone").select_option("shelf")
        expect(visits).to_have_count(2)
        visits.last.click()
        expect(page.get_by_role("dialog")).to_contain_text(re.compile(r"was there at the stop.*shelf"))
        expect(page.get_by_alt_text("Snapshot")).to_have_js_property("naturalWidth", scene.WIDTH)


def test_photos_teach_with_no_source_on_a_phone_behind_a_token_and_labels_stay_text(page, tmp_path):
    photos = [tmp_path / "front.png", tmp_path / "side.jpg"]
    for desk, path in enumerate(photos):
        write_photo(path, scene.compose([scene.Pose("juice", 320, 240, 2, 10 * desk)], desk=desk)[0])
    (tmp_path / "notes.jpg").write_text("no photo")
    model = tmp_path / "things.keepsight"
    page.set_viewport_size(PHONE["viewport"])
    with ViewedRun(tmp_path, model, "--new", env=os.environ | {"KEEPSIGHT_TOKEN": "open sesame"}) as run:
        page.goto(f"{run.address}/#teach")
        page.get_by_label("Token").fill("wrong")
        press(page, "Sign in")
        expect(page.get_by_text("That is not this viewer's token")).to_be_visible()
        page.keyboard.type("open sesame\n")

        page.locator("[type=file]").set_input_files([*photos, tmp_path / "notes.jpg"])
        expect(page.get_by_text("notes.jpg is not a photo")).to_be_visible()
        page.locator(".stage.editing").wait_for()
        draw_box(page, (30, 30, 60, 60))  # in place of the guessed box, whose corner the next drag might take
        draw_box(page, (230, 120, 156, 222))
        page.keyboard.press("Shift+ArrowRight")
        assert drawn_box(page, page.locator(".selection")) == pytest.approx((230, 120, 162, 222), abs=3)
        page.get_by_label("Name").fill("<b>x</b>")
        assert fits_the_screen(page)
        press(page, "Teach from 2 photos")
        expect(page.get_by_role("heading", name="<b>x</b>")).to_be_visible()

        press(page, "Rename <b>x</b>")
        page.keyboard.type("../a/#\n")
        expect(page.get_by_role("dialog")).to_be_hidden()
        page.get_by_role("button", name="Remove view 2 of ../a/#").press("Enter")
        expect(page.get_by_role("article", name="../a/#")).to_contain_text("1 view")
        press(page, "Remove ../a/#")
        expect(page.get_by_text("No objects yet")).to_be_visible()
        page.get_by_role("region", name="Objects").get_by_role("button", name="Undo").click()
        expect(page.locator(".object img")).not_to_have_js_property("naturalWidth", 0)
        assert [view.label for view in Model.load(model).views] == ["../a/#"]
        assert run.stop() == 0
        assert "sesame" not in run.log
        expect(page.get_by_text("Disconnected")).to_be_visible()


def test_a_grid_of_files_is_played_and_zoned_from_the_keyboard(page, tmp_path, demo_model):
    poses = [[scene.Pose("robot", 60 + number, 120)] for number in range(200)]
    filming.write_video(tmp_path / "walk.mp4", (scene.compose(pose, size=(320, 240))[0] for pose in poses))
    sources = [f"{name}={tmp_path / 'walk.mp4'}" for name in ("hall", "<i>yard")]
    model = shutil.copy(demo_model, tmp_path)
    with ViewedRun(tmp_path, model, *sources, "--realtime", "--loop", "--max-fps", 8) as run:
        page.goto(run.address)
        expect(page.locator(".tile .detection")).to_have_count(2)
        page.get_by_role("link", name="Open <i>yard").press("Enter")
        expect(page.get_by_role("button", name="Pause")).to_be_visible()
        page.keyboard.press("k")
        expect(page.get_by_role("button", name="Play")).to_be_visible()
        page.get_by_label("Position").fill("4")
        run.wait_for(lambda: run.source("<i>yard")["playback"]["position"] == 4)
        page.keyboard.press(".")
        run.wait_for(lambda: 4 < run.source("<i>yard")["playback"]["position"] < 4.2)
        page.get_by_label("Speed").select_option("2")
        run.wait_for(lambda: run.source("<i>yard")["playback"]["speed"] == 2)

        (track,) = run.wait_for(lambda: [one for one in run.control.tracks() if one["source"] == "<i>yard"])
        run.control.set_identity("<i>yard", track["track"], "<u>Robbie")
        expect(page.get_by_role("region", name="Events")).to_contain_text("<u>Robbie")
        page.keyboard.press("Escape")
        expect(page.locator(".tile")).to_have_count(2)

        page.keyboard.press("3")
        page.get_by_role("button", name="New zone").press("Enter")
        page.keyboard.press("Enter")
        expect(page.get_by_label("Name")).to_be_focused()
        page.get_by_role("button", name="Corner 1", exact=True).press("ArrowLeft")
        page.get_by_role("button", name="Corner 3", exact=True).press("Delete")
        page.get_by_label("Name").press_sequentially("a/#\n")
        zones = run.wait_for(lambda: run.source("hall")["zones"])
        assert zones == {"a/#": [[pytest.approx(0.29), 0.3], [0.7, 0.3], [0.3, 0.7]]}

        page.set_viewport_size(PHONE["viewport"])
        for name in ("Watch", "Teach", "Zones", "Review"):
            go_to(page, name)
            expect(page.locator(".detection, .visit").first).to_be_visible()
            assert fits_the_screen(page), name
        page.get_by_label("Identity").select_option("<u>Robbie")
        expect(page.locator(".visit")).to_have_count(1)
