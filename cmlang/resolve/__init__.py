"""Syntax tree to checked model: includes, names, terms, and every check."""
