"""The bench that all blocks share, on cocotb-bus."""
