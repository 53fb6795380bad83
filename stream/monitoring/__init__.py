"""What is there, and what to say about it. Decisions only: no sockets, no files, and the source's clock."""
