"""The data folder: stored events, snapshots and clips."""
