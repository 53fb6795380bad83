"""Fitting the later stages, which align a proposal and classify it."""
