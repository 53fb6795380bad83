"""The decoder takes any bytes, and gives a checked message or `Malformed`."""

import contextlib
import math

import msgpack
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from keepsight.engine.options import SearchOptions
from keepsight.stream.logs import mask
from keepsight.stream.wire import endpoints, jobs, requests
from keepsight.stream.wire.codec import Malformed, pack, topic, unpack

KINDS = jobs.FromWorker | jobs.ToWorker | requests.Question | requests.Command
MESSAGES = [
    jobs.Hello(wire=1, host="attic", pid=7),
    jobs.Answer(job=1, hypotheses=[("mug", 0.5, (1, 2, 3, 4), ((1, 2, 1, 1),))]),
    jobs.Job(job=1, model="m", width=2, height=2, plan=(False, [((0, 0, 1, 1), (0, 0, 2, 2), 1, (0, 9))])),
    jobs.Load(model="m", search=SearchOptions(min_score=0.2)),
    requests.GetEvents(source="door", after=3),
    requests.GetPicture(source="door", frame=3),
    requests.SetArea(source="door", before=None, after={"kind": "ignored", "points": [(0, 0), (1, 0), (1, 1)]}),
]
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(-(2**63), 2**64 - 1) | st.floats() | st.text() | st.binary(),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=8,
)
FUZZ = settings(derandomize=True, max_examples=400, deadline=None)


def assert_refused_or_read_faithfully(data):
    with contextlib.suppress(Malformed):
        message, _ = unpack([data], KINDS)
        assert unpack([pack(message)], KINDS)[0] == message


@pytest.mark.parametrize("message", MESSAGES)
def test_a_message_comes_back_as_it_went_and_unknown_fields_are_ignored(message):
    assert unpack([pack(message.model_dump() | {"later": 1}), b"payload"], KINDS) == (message, b"payload")


@FUZZ
@given(st.sampled_from(MESSAGES), st.integers(0, 200), st.integers(0, 4), st.binary(max_size=6))
def test_damaged_bytes(message, place, length, junk):
    data = pack(message)
    assert_refused_or_read_faithfully(data[: place % len(data)] + junk + data[place % len(data) + length :])


@FUZZ
@given(st.sampled_from(MESSAGES), st.integers(0, 20), VALUES)
def test_a_field_of_any_type(message, place, value):
    fields = message.model_dump()
    assert_refused_or_read_faithfully(msgpack.packb(fields | {list(fields)[place % len(fields)]: value}))


@pytest.mark.parametrize(
    "parts",
    [
        [],
        [b""],
        [pack(MESSAGES[0])] * 3,
        [b"\xdd\xff\xff\xff\xff"],  # an array that claims four billion items
        [b"\x91" * 100_000],
        [b"\x81\x90\x00"],
        *(
            [pack({"kind": "answer", "job": 1, "hypotheses": hypotheses})]
            for hypotheses in (
                [["mug", 2.0, [0, 0, 1, 1]]],
                [["mug", 0.5, [0, 0, 0, 1]]],
                [["mug", 0.5, [math.nan, 0, 1, 1]]],
                [["mug", 0.5, [0, 0, 1, 1], [[math.inf, 0, 1, 1]]]],
                [["mug", 0.5, [0, 0, 1, 1]]] * (jobs.MOST_HYPOTHESES + 1),
            )
        ),
    ],
    ids=lambda _: "",
)
def test_what_is_refused(parts):
    with pytest.raises(Malformed):
        unpack(parts, KINDS)


def test_one_sources_topic_is_no_prefix_of_anothers():
    assert topic("event", "a/b é") == b"event/a%2Fb%20%C3%A9/"
    assert not topic("event", "a/b").startswith(topic("event", "a"))


@pytest.mark.parametrize(
    ("endpoint", "local"),
    [
        *((f"tcp://{host}:1", True) for host in ("127.0.0.1", "127.8.8.8", "localhost", "[::1]")),
        *((f"tcp://{host}:1", False) for host in ("*", "0.0.0.0", "eth0", "[::]", "127.0.0.1.example")),
        ("ipc://pipe", True),
    ],
)
def test_what_counts_as_loopback(endpoint, local):
    assert endpoints.is_local(endpoint) == local


def test_the_request_socket_is_reached_by_the_publishers_host():
    assert endpoints.reached_through("tcp://0.0.0.0:41", "tcp://attic:5570") == "tcp://attic:41"


@pytest.mark.parametrize(("ipc", "depth"), [(False, 1), (True, 30)])
def test_private_sockets_use_loopback_where_ipc_cannot_be_had(monkeypatch, tmp_path, ipc, depth):
    monkeypatch.setattr("zmq.has", lambda _: ipc)
    chosen = set(vars(endpoints.PrivateEndpoints.inside(tmp_path.joinpath(*["folder"] * depth))).values())
    assert len(chosen) == 5 and all(endpoint.startswith("tcp://127.0.0.1:") for endpoint in chosen)


def test_secrets_are_masked():
    text = "open 'rtsp://me:p@s#s@host/x?token=t0k' with a@b#c or a%40b%23c, camera 0"
    assert mask(text, ["a@b#c", "0"]) == "open 'rtsp://***@host/x?***' with *** or ***, camera 0"
