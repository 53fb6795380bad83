"""Subscribers that pass what the pipeline sees on to other systems."""
