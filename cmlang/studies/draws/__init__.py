"""Runs under drawn weights: their spread, and the links that cause it."""
