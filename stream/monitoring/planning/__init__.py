"""What to search in a frame. Plain decisions, shared by `run`, `find` and the in-process tracker."""
