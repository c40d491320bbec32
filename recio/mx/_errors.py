"""MXNetError, and turning recio's errors into it."""

import contextlib
from collections.abc import Iterator

from recio._errors import SKIP_BAD_RECORDS, LocatedError


class MXNetError(LocatedError, RuntimeError):
    """What MXNet scripts catch. It is also a RecioError, with `path`, `key` and `offset`."""

    __module__ = "recio.mx"


@contextlib.contextmanager
def as_mxnet_error() -> Iterator[None]:
    try:
        yield
    except MXNetError:
        raise
    except LocatedError as error:
        # The Loader's remedy does not apply here.
        problem = error.args[0].replace(
            SKIP_BAD_RECORDS,
            "`recio check --repair` makes a file without bad records.",
        )
        raise MXNetError(problem, *error.args[1:]) from error.__cause__
