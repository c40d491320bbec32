"""`python -m recio.mx.tools.im2rec` is `recio im2rec`."""

import sys

if __name__ == "__main__":
    from recio._cli import main

    sys.exit(main(["im2rec", *sys.argv[1:]]))
