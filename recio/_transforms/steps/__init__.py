"""The steps of recio.transforms."""
