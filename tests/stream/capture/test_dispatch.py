from collections import Counter

from hypothesis import given, settings
from hypothesis import strategies as st

from keepsight.stream.capture.dispatch import Dispatcher, Task
from keepsight.stream.wire.jobs import Answer, Hello


def dispatcher_with(*names, depth=2):
    dispatcher = Dispatcher(depth)
    dispatcher.model = "model"
    return dispatcher, [dispatcher.register(name, Hello(wire=1, model="model")) for name in names]


def task(serial=0, live=False):
    return Task("door", serial, None, live)


def test_only_a_worker_with_room_and_the_current_model_gets_a_frame():
    dispatcher, (first, second) = dispatcher_with(b"1", b"2")
    dispatcher.register(b"3", Hello(wire=1, model="older"))
    chosen = []
    while worker := dispatcher.free_worker():
        dispatcher.assign(task(), worker, now=0)
        chosen.append(worker)
    assert chosen == [first, second, first, second]


def test_only_the_first_answer_of_the_worker_that_was_asked_counts():
    dispatcher, (worker, _) = dispatcher_with(b"1", b"2")
    answer = Answer(job=dispatcher.assign(given_out := task(), worker, now=0))
    assert [dispatcher.answered(name, answer, now=0) for name in (b"2", b"9", b"1", b"1")] == [
        None,
        None,
        given_out,
        None,
    ]


def test_a_frame_that_a_worker_died_on_is_tried_alone_and_given_up_at_the_third_death():
    dispatcher, workers = dispatcher_with(b"1", b"2", b"3")
    fatal, innocent = task(0), task(1)
    dispatcher.assign(fatal, workers[0], now=0)
    dispatcher.assign(innocent, workers[0], now=0)
    given_up = [dispatcher.lose(workers[0], blame=True)]
    for worker in workers[1:]:
        dispatcher.assign(dispatcher.waiting.popleft(), worker, now=0)
        assert dispatcher.free_worker() is not worker
        given_up.append(dispatcher.lose(worker, blame=True))
    assert given_up == [[], [], [fatal]] and list(dispatcher.waiting) == [innocent] and innocent.failures == 0


def test_a_live_frame_is_given_up_soon_and_never_sent_again():
    dispatcher, (worker,) = dispatcher_with(b"1")
    dispatcher.assign(stuck := task(live=True), worker, now=0)
    assert [dispatcher.late(now) for now in (0.5, 1.5, 2)] == [[], [stuck], []]
    assert dispatcher.frozen(2) == [] and dispatcher.frozen(6) == [worker]
    assert dispatcher.lose(worker, blame=True) == [] and not dispatcher.waiting


def test_a_slow_search_is_not_taken_for_a_frozen_worker():
    dispatcher, (worker,) = dispatcher_with(b"1")
    dispatcher.answered(b"1", Answer(job=dispatcher.assign(task(), worker, now=0), seconds=3), now=3)
    dispatcher.assign(task(), worker, now=3)
    assert dispatcher.frozen(20) == [] and dispatcher.frozen(40) == [worker]


@settings(derandomize=True, max_examples=100)
@given(st.lists(st.tuples(st.sampled_from(["file", "live", "answer", "die", "wait"]), st.sampled_from([b"1", b"2"]))))
def test_every_frame_is_settled_exactly_once(steps):
    dispatcher, _ = dispatcher_with()
    tasks, settled, now = [], [], 0
    for step, name in steps:
        worker = dispatcher.register(name, Hello(wire=1, model="model"))
        if step in ("file", "live") and (free := dispatcher.free_worker()):
            tasks += [] if dispatcher.waiting else [task(len(tasks), step == "live")]
            dispatcher.assign(dispatcher.waiting.popleft() if dispatcher.waiting else tasks[-1], free, now)
        elif step == "answer" and worker.tasks:
            settled.append(dispatcher.answered(name, Answer(job=next(iter(worker.tasks))), now))
        elif step == "die":
            settled += dispatcher.lose(worker, blame=True)
        elif step == "wait":
            settled += dispatcher.late(now := now + 2)
    held = [one for worker in dispatcher.workers.values() for one in worker.tasks.values() if not one.abandoned]
    assert Counter(filter(None, [*settled, *held, *dispatcher.waiting])) == Counter(tasks)
