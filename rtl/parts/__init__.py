"""The pieces that the blocks share."""
