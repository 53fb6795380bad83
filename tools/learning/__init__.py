"""What learning learns from, in files or at live sources, and what the user is told of it."""
