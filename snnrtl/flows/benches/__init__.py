"""The cocotb benches: one run, its waves, and the regression."""
