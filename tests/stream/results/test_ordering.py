from hypothesis import given, settings
from hypothesis import strategies as st

from keepsight.stream.results.ordering import Reorder
from keepsight.stream.wire.link import Lost


@settings(derandomize=True, max_examples=50)
@given(st.permutations(range(100, 112)), st.integers(0, 11))
def test_messages_come_out_in_order_even_for_a_process_that_starts_half_way(answered, restart):
    reorder, outstanding, released = Reorder(), set(answered[restart:]), []
    for serial in answered[restart:]:
        outstanding.remove(serial)
        released += reorder.add(Lost(source="door", serial=serial, settled=min(outstanding, default=112)))
    assert [message.serial for message in released] == sorted(answered[restart:])
