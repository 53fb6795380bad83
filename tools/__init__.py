"""The command line, the viewer and the other tools. Nothing here is a public Python name."""
