"""Searching recordings much faster than they play."""
