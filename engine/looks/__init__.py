"""Looks: short descriptions of a box's pixels, and the odds that two of them show the same thing."""
