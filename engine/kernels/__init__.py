"""What the inner loops are written with: compiling, caching and vectors."""
