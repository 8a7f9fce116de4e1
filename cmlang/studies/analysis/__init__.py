"""What a map is like and why it acts as it does: `cm analyze`, `cm explain` and `cm prune`."""
