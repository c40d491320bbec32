"""Data sets: from a position to a record."""
