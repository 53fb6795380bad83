"""Giving tracks an identity, in a process of its own that detection never waits for."""
