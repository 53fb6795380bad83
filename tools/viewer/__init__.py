"""The web page for watching, teaching and reviewing, and the HTTP routes for monitoring."""
