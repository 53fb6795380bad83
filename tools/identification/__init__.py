"""What the `identify` commands read, and how their results are measured."""
