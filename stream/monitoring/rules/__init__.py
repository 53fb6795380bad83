"""Rules: where each applies, when it comes true, and what its alert says."""
