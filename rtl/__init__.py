"""The blocks, in MyHDL. Each is a bare datapath inside a stream shell."""
