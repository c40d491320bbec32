"""`python -m recio`."""

import sys

from recio._cli import main

sys.exit(main())
