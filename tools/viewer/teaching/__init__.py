"""Changing the model from the page."""
