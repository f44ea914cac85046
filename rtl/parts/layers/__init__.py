"""What the layers of a network are made of."""
