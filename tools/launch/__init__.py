"""From a command line and a settings file to a running pipeline."""
