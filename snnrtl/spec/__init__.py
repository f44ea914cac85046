"""Frozen, self-validating parameters and port layouts: all that RTL and models share."""
