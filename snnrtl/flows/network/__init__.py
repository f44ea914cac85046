"""Compiling a trained network into a folder, checking it, and running it."""
