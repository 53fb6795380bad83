"""Accuracy on labelled data: scores, plots, and a sheet of the worst errors."""
