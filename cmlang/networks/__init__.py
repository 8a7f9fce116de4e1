"""Networks that learn from tables. Each kind is one file and one entry in kinds.py."""
