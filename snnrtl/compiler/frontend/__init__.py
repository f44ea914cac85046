"""From a trained network to the float graph: reading it, and the rules of its neurons."""
