"""Workers: processes that hold the model and search frames."""
