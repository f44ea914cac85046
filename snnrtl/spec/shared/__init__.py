"""What the specs of several blocks share."""
