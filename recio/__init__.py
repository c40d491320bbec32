"""A fast image loader for MXNet RecordIO (.rec) files, folders, tables and tars, in fixed memory."""

from recio import _build_check  # noqa: F401, I001  (before anything that needs the core)
from recio import _migrations, samplers, transforms
from recio._image_dataset import ImageDataset
from recio._data.dataset import Dataset, Record
from recio._formats.readers import RecordFile, read_coco, read_folder, read_table, read_tar, read_voc, read_yolo
from recio._formats.record_writer import RecordWriter
from recio._formats.verification import VerificationSet
from recio._engine.batch import Batch
from recio._engine.geometry import Geometry
from recio._errors import DecodeError, FormatError, RecioError
from recio._transforms.decode import decode
from recio._loader import Loader
from recio._tools.check import check
from recio._tools.index import index
from recio._tools.info import info
from recio._tools.pack import pack
from recio._tools.show import show

__version__ = "0.3.0"

_migrations.install()

__all__ = [
    "Batch",
    "Dataset",
    "DecodeError",
    "FormatError",
    "Geometry",
    "ImageDataset",
    "Loader",
    "RecioError",
    "Record",
    "RecordFile",
    "RecordWriter",
    "VerificationSet",
    "check",
    "decode",
    "index",
    "info",
    "pack",
    "read_coco",
    "read_folder",
    "read_table",
    "read_tar",
    "read_voc",
    "read_yolo",
    "samplers",
    "show",
    "transforms",
]
