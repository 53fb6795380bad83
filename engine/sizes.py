"""The sizes that a search covers, in pixels. An object's size is the root of its box's area."""

DEFAULT_RESOLUTION = 1280
"""The longer side to which a frame is shrunk."""

SMALLEST_FOUND = 31.2
"""The smallest pose, at the pyramid's finest level."""

MOST_ZOOM = 2.0
"""By which a frame is enlarged for objects smaller than that."""
