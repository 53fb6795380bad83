"""What the commands that make, change and describe a model need."""
