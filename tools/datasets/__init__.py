"""Readers of labelled photos, as labelling tools export them. `formats.read_labelled` is the way in."""
