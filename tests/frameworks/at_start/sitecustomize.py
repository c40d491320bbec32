"""Runs in each job's processes, to keep a race of PyTorch's out of their exit status.

Gloo's threads take the GIL to free the last collective's tensors, and abort if Python is shutting down by then.
"""

import atexit
import os
import time


@atexit.register
def let_gloo_finish():
    if "WORLD_SIZE" in os.environ:
        time.sleep(0.5)
