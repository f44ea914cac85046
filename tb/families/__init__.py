"""What only some benches share."""
