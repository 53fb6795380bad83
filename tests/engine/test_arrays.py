"""Stored arrays are checked against their forms, since kernels check no index."""

import pytest

from keepsight.engine import Model
from keepsight.engine.compiled import Compiled


@pytest.mark.parametrize(
    ("prefix", "emptied"),
    [("shared.colour.", lambda array: array[:0]), ("grey.leaves", lambda array: array[:, :0])],
    ids=["no nodes", "no routes"],
)
def test_arrays_that_agree_on_being_empty_are_refused(demo_model, prefix, emptied):
    compiled = Model.load(demo_model)._compiled
    arrays = {name: emptied(array) if name.startswith(prefix) else array for name, array in compiled.arrays().items()}
    with pytest.raises(ValueError):
        Compiled.from_arrays(compiled.listing(), arrays, ())
