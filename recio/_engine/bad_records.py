"""What happens when rows of a batch fail: an error, a shorter batch, or filler in their place."""

import numpy as np

from recio import _native
from recio._data.first_image import size_remedy
from recio._data.headers import header_of
from recio._data.segmentation import check_map_size, decode_map
from recio._engine.config import Config
from recio._engine.jobs import Job, requests_for
from recio._errors import SKIP_BAD_RECORDS, Failure, LocatedError
from recio._recordio.footer import split_body

_FILES_CHECKED = 4


class Mending:
    """The handling of one job's problems, over as many rounds as its replacements need."""

    def __init__(self, config: Config, engine: _native.Engine, job: Job, skipped_before: int) -> None:
        self._catalog, self._max_errors, self._engine = config.catalog, config.max_errors, engine
        self._config, self._job, self._skipped_before = config, job, skipped_before
        self._positions, self._layout = job.positions, job.layout
        self._next_place = len(job.positions) - job.real_rows  # the filler of a last batch has used the first places
        self._replaced = self._fruitless = 0
        self.skipped: list[LocatedError] = []

    def mended_job(self) -> Job:
        real_rows = self._job.real_rows - len(self.skipped)
        positions, mask = self._positions, np.arange(len(self._positions)) < real_rows
        return self._job._replace(
            positions=positions, keys=self._catalog.keys(positions), mask=mask, real_rows=real_rows, layout=self._layout
        )

    def handle(self, ticket: int, failures: dict[int, Failure], rix_mismatches: list[int]) -> None:
        """Raises, or takes the failed rows out. Any filler is made of records from the start of the epoch's order."""
        for position in self._positions[[*failures, *rix_mismatches][:_FILES_CHECKED]].tolist():
            self._check_not_overwritten(position)
        failures |= {row: Failure("CHECKSUM") for row in rix_mismatches if self._fails_checksum(row)}
        real_rows = self._job.real_rows - len(self.skipped)
        for row, failure in sorted(failures.items()):
            if row < real_rows or not failure.is_bad_record:
                self._skip_or_raise(int(self._positions[row]), failure)
        self._fruitless = self._fruitless + len(failures) if len(failures) == self._replaced else 0
        if self._fruitless >= len(self._job.plan.order):
            row = min(failures)
            raise self._catalog.error(int(self._positions[row]), failures[row], "No record at all can be decoded.")
        is_left_out = np.isin(np.arange(len(self._positions)), list(failures))
        # No model takes an empty batch, so that gets one row even where the others get shorter.
        self._replaced = len(failures) if self._job.plan.last_batch == "pad" else int(is_left_out.all())
        layout = None if is_left_out.all() else self._layout
        places, self._layout = self._job.plan.spare_places(layout, self._next_place, self._replaced)
        requests, positions = requests_for(self._job.plan, self._catalog, places)
        self._next_place += self._replaced
        self._positions = np.append(self._positions[~is_left_out], positions)
        self._engine.mend(ticket, is_left_out, requests, self._layout)

    def _check_not_overwritten(self, position: int) -> None:
        """A record that was read while its file was being copied over looks truncated."""
        try:
            self._engine.check_unchanged(self._catalog.entries(position))
        except _native.Failure as failure:
            raise self._catalog.error(position, Failure.from_core(*failure.args)) from None

    def _fails_checksum(self, row: int) -> bool:
        part, part_row = self._catalog.locate(position := int(self._positions[row]))
        fails = part.fails_checksum(part_row)
        if not part.has_seek_points():
            self._engine.ignore_rix(self._catalog.entries(position))
        return fails

    def _skip_or_raise(self, position: int, failure: Failure) -> None:
        if failure.name == "FETCH_FAILED" and failure.cause:
            raise failure.cause
        if failure.name == "MAP_SIZE":
            self._raise_with_both_sizes(position)
        if not failure.is_bad_record:
            sizes = self._config.shapes.sizes[self._layout]
            raise self._catalog.error(position, failure, size_remedy(failure, self._config.pipeline, sizes))
        if self._max_errors is None:
            raise self._catalog.error(position, failure, SKIP_BAD_RECORDS)
        if self._skipped_before + len(self.skipped) == self._max_errors:
            remedy = f"This epoch has already skipped max_errors={self._max_errors} records. Raise that, or repack."
            raise self._catalog.error(position, failure, remedy)
        self.skipped.append(self._catalog.error(position, failure))

    def _raise_with_both_sizes(self, position: int) -> None:
        with self._catalog.locating(position):
            body = split_body(self._catalog.record(position)[3])
            check_map_size(decode_map(body.segmentation), header_of(body.image))
