"""Files through a Verilog harness, at full rate."""
