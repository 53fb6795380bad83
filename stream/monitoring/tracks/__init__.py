"""Following objects from frame to frame, and judging whether they are still there."""
