"""The synthetic scene that `keepsight demo` teaches from and watches."""
