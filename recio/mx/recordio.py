"""mx.recordio."""

from recio.mx._missing import explain_missing as _explain_missing
from recio.mx._payloads import HEADER as IRHeader
from recio.mx._payloads import pack, pack_img, unpack, unpack_img
from recio.mx._record_io import MXIndexedRecordIO, MXRecordIO

__all__ = ["IRHeader", "MXIndexedRecordIO", "MXRecordIO", "pack", "pack_img", "unpack", "unpack_img"]
__getattr__ = _explain_missing("mx.recordio")
