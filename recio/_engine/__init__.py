"""The running loader: from an epoch's plan to batches."""
