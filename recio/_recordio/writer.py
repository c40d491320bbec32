"""Writing a .rec and its .idx."""

from pathlib import Path

from recio._errors import UnsuitableError
from recio._recordio.classes import classes_path, encode_classes
from recio._recordio.frames import MAX_PAYLOAD_BYTES, frame
from recio._recordio.idx import idx_line
from recio._storage.output_files import OutputFiles, explained


def companions_of(rec: Path) -> list[Path]:
    """The files that describe a .rec. Class names beside a list of that name are the list's."""
    described = [rec.with_suffix(".idx"), rec.with_suffix(".rix")]
    return described if rec.with_suffix(".lst").exists() else [*described, classes_path(rec)]


def outdate_companions(outputs: OutputFiles, rec: Path) -> None:
    """Those of an earlier .rec of this name go with it, unless the program writes them itself meanwhile."""
    before = {path: path.stat().st_mtime_ns for path in companions_of(rec) if rec.exists() and path.exists()}
    outputs.outdate_found(
        lambda: [path for path in before if path.exists() and path.stat().st_mtime_ns == before[path]]
    )
    outputs.outdate(rec.with_suffix(".rix"))


class RecWriter:
    """Appends payloads to a .rec and its .idx."""

    def __init__(self, outputs: OutputFiles, path: Path, force: bool, classes: list[str] | None = None) -> None:
        if path.suffix.lower() != ".rec":
            raise ValueError(f"the output's name must end in .rec, as in {path.name}.rec; got {path}")
        self.path = path
        self.size = 0
        self.file = outputs.open(path, replace=force)
        self._idx = outputs.open(path.with_suffix(".idx"), replace=force)
        if classes is not None:
            with explained(classes_path(path)):
                outputs.open(classes_path(path), replace=force).write(encode_classes(classes))
        outdate_companions(outputs, path)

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
