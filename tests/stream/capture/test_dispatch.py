from collections import Counter

from hypothesis import given, settings
from hypothesis import strategies as st

from keepsight.stream._capture.dispatch import Dispatcher, Task
from keepsight.stream._wire.jobs import Answer, Hello


def crew(*names, depth=2):
    dispatcher = Dispatcher(depth)
    dispatcher.model = "model"
    return dispatcher, [dispatcher.greet(name, Hello(wire=1, model="model")) for name in names]


def task(turn=0, live=False):
    return Task("door", turn, None, live)


def test_only_a_worker_with_room_and_the_current_model_gets_a_frame():
    dispatcher, (first, second) = crew(b"1", b"2")
    dispatcher.greet(b"3", Hello(wire=1, model="older"))
    chosen = []
    while hand := dispatcher.free_hand():
        dispatcher.assign(task(), hand, now=0)
        chosen.append(hand)
    assert chosen == [first, second, first, second]


def test_only_the_first_answer_of_the_worker_that_was_asked_counts():
    dispatcher, (hand, _) = crew(b"1", b"2")
    answer = Answer(job=dispatcher.assign(given_out := task(), hand, now=0))
    assert [dispatcher.answered(name, answer, now=0) for name in (b"2", b"9", b"1", b"1")] == [
        None,
        None,
        given_out,
        None,
    ]


def test_a_frame_that_a_worker_died_on_is_tried_alone_and_given_up_at_the_third_death():
    dispatcher, hands = crew(b"1", b"2", b"3")
    fatal, innocent = task(0), task(1)
    dispatcher.assign(fatal, hands[0], now=0)
    dispatcher.assign(innocent, hands[0], now=0)
    given_up = [dispatcher.lose(hands[0], blame=True)]
    for hand in hands[1:]:
        dispatcher.assign(dispatcher.waiting.popleft(), hand, now=0)
        assert dispatcher.free_hand() is not hand
        given_up.append(dispatcher.lose(hand, blame=True))
    assert given_up == [[], [], [fatal]] and list(dispatcher.waiting) == [innocent] and innocent.strikes == 0


def test_a_live_frame_is_given_up_soon_and_never_sent_again():
    dispatcher, (hand,) = crew(b"1")
    dispatcher.assign(stuck := task(live=True), hand, now=0)
    assert [dispatcher.late(now) for now in (0.5, 1.5, 2)] == [[], [stuck], []]
    assert dispatcher.frozen(2) == [] and dispatcher.frozen(6) == [hand]
    assert dispatcher.lose(hand, blame=True) == [] and not dispatcher.waiting


def test_a_slow_search_is_not_taken_for_a_frozen_worker():
    dispatcher, (hand,) = crew(b"1")
    dispatcher.answered(b"1", Answer(job=dispatcher.assign(task(), hand, now=0), seconds=3), now=3)
    dispatcher.assign(task(), hand, now=3)
    assert dispatcher.frozen(20) == [] and dispatcher.frozen(40) == [hand]


@settings(derandomize=True, max_examples=100)
@given(st.lists(st.tuples(st.sampled_from(["file", "live", "answer", "die", "wait"]), st.sampled_from([b"1", b"2"]))))
def test_every_frame_is_settled_exactly_once(steps):
    dispatcher, _ = crew()
    tasks, settled, now = [], [], 0
    for step, name in steps:
        hand = dispatcher.greet(name, Hello(wire=1, model="model"))
        if step in ("file", "live") and (free := dispatcher.free_hand()):
            tasks += [] if dispatcher.waiting else [task(len(tasks), step == "live")]
            dispatcher.assign(dispatcher.waiting.popleft() if dispatcher.waiting else tasks[-1], free, now)
        elif step == "answer" and hand.tasks:
            settled.append(dispatcher.answered(name, Answer(job=next(iter(hand.tasks))), now))
        elif step == "die":
            settled += dispatcher.lose(hand, blame=True)
        elif step == "wait":
            settled += dispatcher.late(now := now + 2)
    held = [one for hand in dispatcher.hands.values() for one in hand.tasks.values() if not one.abandoned]
    assert Counter(filter(None, [*settled, *held, *dispatcher.waiting])) == Counter(tasks)
