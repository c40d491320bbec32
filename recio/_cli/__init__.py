"""The `recio` command."""

import io
import logging
import signal
import sys
import warnings
from collections.abc import Sequence

from tqdm.contrib.logging import logging_redirect_tqdm

from recio._cli.commands import ProblemsFoundError
from recio._cli.flags import new_parser
from recio._errors import RecioError
from recio._wording import printable

_BAD_DATA, _BAD_CALL, _INTERRUPTED = 1, 2, 130


def main(arguments: Sequence[str] | None = None) -> int:
    options = vars(new_parser().parse_args(arguments))
    command, run = options.pop("command"), options.pop("run")
    if isinstance(sys.stdout, io.TextIOWrapper):  # names may hold anything, whatever the locale
        sys.stdout.reconfigure(errors="backslashreplace")
    log = logging.getLogger("recio")
    log.setLevel(logging.WARNING if options.get("quiet") else logging.INFO)
    log.handlers = log.handlers or [logging.StreamHandler()]  # without one, only warnings are printed
    # So that a scheduler's SIGTERM also removes half-written files.
    signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(128 + number))
    try:
        with logging_redirect_tqdm([log]), warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: log.warning("%s", message)
            print(run(**options))
    except ProblemsFoundError as report:
        print(report)
        return _BAD_DATA
    except (RecioError, OSError, MemoryError, ValueError) as error:
        print(f"recio {command}: {printable(error, 4000) or 'out of memory'}", file=sys.stderr)
        return _BAD_CALL if type(error) is ValueError else _BAD_DATA
    except KeyboardInterrupt:
        return _INTERRUPTED
    return 0
