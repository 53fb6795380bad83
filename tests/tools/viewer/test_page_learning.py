"""Questions, learned views and Follow, in the page."""

from keepsight.engine import Model, View
from keepsight.engine.learning.questions import Place, Question, Questions
from keepsight.tools.demo import scene
from support.browser import button, expect, notice, press
from support.camera_run import CLOCK, SIZE


def sighting(label, x, degrees):
    image, (truth,) = scene.compose([scene.Pose(label, x, 120, 1, degrees)], size=SIZE)
    return image, truth.box


def test_questions_come_most_useful_first_and_one_key_answers_each(desk, visit):
    questions, robots = Questions(desk.model), desk.view_ids("robot")
    for label, usefulness in ("juice", 0.2), ("robot", 0.9), ("clock", 0.5):
        image, box = sighting("robot" if label == "robot" else "cassette", 160, 30)
        questions.add(
            [Question.about(image, Place(label, "desk", box), usefulness)], {label: label for label in scene.LABELS}
        )
    page = visit("questions")
    expect(page.get_by_role("link", name="Questions")).to_contain_text("3")
    for label, key in ("robot", "y"), ("clock", "n"), ("juice", "s"):
        expect(page.get_by_role("heading")).to_have_text(f"Is this the {label}?")
        expect(button(page, "Yes")).to_be_enabled()
        page.keyboard.down(key)
        page.keyboard.down(key)  # held, and so repeated
        page.keyboard.up(key)
    expect(page.get_by_role("heading")).to_have_text("No questions")
    model = Model.load(desk.model)
    assert desk.view_ids("robot")[:-1] == robots
    assert (len(model.views), [negative.label for negative in model.negatives]) == (13, ["clock"])


def test_learned_views_are_listed_apart_and_removed_singly_or_all_at_once(desk, visit):
    drawn, seen = desk.view_ids("robot"), [sighting("robot", 160, degrees) for degrees in (20, 40, 60)]
    desk.use(Model.load(desk.model)._add_learned([View(image, "robot", box) for image, box in seen], [], 1))
    page, (first, _, third) = visit("teach"), desk.view_ids("robot")[3:]
    pictures = page.locator(".learned img")
    expect(pictures).to_have_count(3)
    press(page, "Remove learned view 2 of robot")
    expect(pictures).to_have_count(2)
    assert desk.view_ids("robot") == [*drawn, first, third]
    press(page, "Remove all")
    expect(notice(page)).to_contain_text("Removed 2 views of robot")
    assert desk.view_ids("robot") == drawn


def test_follow_says_when_it_has_lost_the_object(desk, visit):
    page, robots = visit("teach"), desk.view_ids("robot")
    page.route("**/api/follow", lambda route: route.continue_(post_data=route.request.post_data_json | {"seconds": 30}))
    expect(page.locator(".detection", has_text="robot")).to_be_visible()
    press(page.get_by_role("article", name="robot"), "Follow")
    expect(page.locator(".following")).to_be_visible()
    desk.show(CLOCK)
    expect(page.get_by_text("Following stopped, because robot was lost from sight")).to_be_visible()
    assert desk.view_ids("robot") == robots
