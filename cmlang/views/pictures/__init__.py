"""Draws charts and maps with matplotlib, as SVG, PNG or PDF."""
