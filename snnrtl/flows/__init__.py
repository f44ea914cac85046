"""What the commands do: convert, simulate, run."""
