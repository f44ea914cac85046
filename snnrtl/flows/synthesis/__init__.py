"""Area from yosys, Fmax from nextpnr, and the block's bench on the netlist."""
