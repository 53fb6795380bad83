"""The outside of a running pipeline: subscribing to it and asking it things."""
