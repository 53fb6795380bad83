"""The pipeline: sources, workers, tracking and subscribers."""
