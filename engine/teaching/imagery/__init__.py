"""The pictures that teaching learns from: views cut out and varied, and clutter."""
