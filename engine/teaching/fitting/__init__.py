"""Fitting by maximum likelihood, shared by the detector and the gallery (Mahamud 2002, chapters 4 and 6)."""
