"""Fitting the first stage, which proposes poses from their parts."""
