"""Batches on a GPU, through CuPy."""
