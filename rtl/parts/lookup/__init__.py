"""Lookup convolution: tables that hold every sum of a few weights."""
