"""The search of one picture: pyramid, histograms, parts, and the alignment."""
