"""Writing a .rec and its .idx."""

from pathlib import Path

from recio._errors import UnsuitableError
from recio._recordio.frames import MAX_PAYLOAD_BYTES, frame
from recio._recordio.idx import idx_line
from recio._storage.output_files import OutputFiles, explained


class RecWriter:
    """Appends payloads to a .rec and its .idx."""

    def __init__(self, outputs: OutputFiles, path: Path, force: bool) -> None:
        if path.suffix.lower() != ".rec":
            raise ValueError(f"the output's name must end in .rec, as in {path.name}.rec; got {path}")
        self.path = path
        self.size = 0
        self.file = outputs.open(path, replace=force)
        self._idx = outputs.open(path.with_suffix(".idx"), replace=force)

    def append(self, key: int, payload: bytes) -> int:
        """Returns the record's offset."""
        if len(payload) > MAX_PAYLOAD_BYTES:
            problem = f"{len(payload):,} bytes do not fit in a record ({MAX_PAYLOAD_BYTES:,}). Shrink the image."
            raise UnsuitableError(problem, self.path, key)
        offset = self.size
        with explained(self.path):
            self.size += self.file.write(frame(payload))
            self._idx.write(idx_line(key, offset))
        return offset
