"""The results process: orders answers, follows objects and publishes what happens."""
