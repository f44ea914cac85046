"""Compressed integration: counts as bit planes, and the accumulators that sum them."""
