"""Sizes past which input is refused. Each is well above real use."""

MOST_PIXELS = 128_000_000
"""In one photo or frame."""

MOST_VIEWS = 5_000
"""In one model, negative examples included."""

MOST_OBJECTS = 500
"""Labels in one model."""

MOST_MODEL_BYTES = 3 << 30
"""Of a stored file once unpacked."""

LONGEST_LABEL = 200
"""Characters."""
