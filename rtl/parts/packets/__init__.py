"""Packet aggregation: spikes for one core share a packet."""
