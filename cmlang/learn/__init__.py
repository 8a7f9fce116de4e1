"""Learns the weights that a map leaves open."""
