"""Telling which one it is: from one example (`pairwise`), or among enrolled names (`gallery`)."""
