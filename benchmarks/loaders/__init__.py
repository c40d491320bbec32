"""One module for each loader that is measured."""
