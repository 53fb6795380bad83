"""Which of these names? The learned distances of Mahamud (2002), sections 5.2 and 7.4."""
