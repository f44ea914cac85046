"""From a design to its Verilog and its folder."""
