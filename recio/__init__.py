"""A fast image loader for MXNet RecordIO (.rec) files, in fixed memory."""

from recio import transforms
from recio._errors import DecodeError, FormatError, RecioError
from recio._format.record_file import Record, RecordFile
from recio._format.writer import RecordWriter
from recio._imaging.decode import decode
from recio._loading.batch import Batch
from recio._loading.loader import Loader
from recio._tools.pack import pack

__version__ = "0.1.0"

__all__ = [
    "Batch",
    "DecodeError",
    "FormatError",
    "Loader",
    "RecioError",
    "Record",
    "RecordFile",
    "RecordWriter",
    "decode",
    "pack",
    "transforms",
]
