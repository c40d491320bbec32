"""Says what to do when the C core is missing, which Python would blame on a circular import."""

import importlib.util
from pathlib import Path

if not importlib.util.find_spec("recio._native"):
    raise ImportError(
        f"recio is imported from {Path(__file__).parent}, where its C core has not been built. Run "
        "`pip install --editable .` in the folder above that. If you have installed recio, start Python elsewhere."
    )
