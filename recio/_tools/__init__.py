"""What the commands do, as functions that know nothing of the command line."""
