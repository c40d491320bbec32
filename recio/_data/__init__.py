"""A data set: its parts, their columns, and the way from a position to a record."""
