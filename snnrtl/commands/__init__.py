"""One module for each command. `execute` prints for people, and returns what --json prints."""
