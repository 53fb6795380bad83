"""Rules: when each comes true, and what its alert says."""
