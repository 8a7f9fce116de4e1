"""Results for people and for other programs: terminal tables, JSON and CSV."""
