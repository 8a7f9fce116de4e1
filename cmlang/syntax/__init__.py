"""Text to syntax tree, with comments and positions kept."""
