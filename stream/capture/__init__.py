"""The capture process: reads sources, hands frames to workers and keeps the pixels."""
