"""mx.io."""

from recio.mx._factories import ImageDetRecordIter, ImageRecordInt8Iter, ImageRecordIter, ImageRecordUInt8Iter
from recio.mx._missing import explain_missing as _explain_missing
from recio.mx._prefetching_iter import PrefetchingIter
from recio.mx._protocol import DataBatch, DataDesc, DataIter

ImageRecordIter_v1, ImageRecordUInt8Iter_v1 = ImageRecordIter, ImageRecordUInt8Iter

__all__ = [
    "DataBatch",
    "DataDesc",
    "DataIter",
    "ImageDetRecordIter",
    "ImageRecordInt8Iter",
    "ImageRecordIter",
    "ImageRecordIter_v1",
    "ImageRecordUInt8Iter",
    "ImageRecordUInt8Iter_v1",
    "PrefetchingIter",
]
__getattr__ = _explain_missing("mx.io")
