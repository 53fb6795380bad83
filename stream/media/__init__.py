"""Photos and video as files: listing, reading upright, writing, and drawing on them."""
