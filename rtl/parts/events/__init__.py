"""The parts of layers whose cost follows the spikes."""
