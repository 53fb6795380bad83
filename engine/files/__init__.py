"""Storing files safely: the archive format, atomic writes and locks."""
