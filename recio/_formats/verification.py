"""InsightFace's verification sets: a pickle of a list of encoded images and a list of flags, one for each pair."""

import os
import pickle
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from recio._data.catalog import Catalog
from recio._data.dataset import Construction
from recio._data.rec_part import RecPart
from recio._errors import FormatError
from recio._formats.readers import RecordFile
from recio._recordio.frames import frame, pack_image
from recio._storage.local_file import LocalFile
from recio._storage.output_files import explained
from recio._storage.urls import refuse_url
from recio._wording import counted


class VerificationSet(RecordFile):
    """A .bin such as lfw.bin, as a Loader's `source`. Images 2i and 2i + 1 are pair i, and their label is its flag.

    No code from the file is run, and the images stay encoded until their batch is made.
    """

    __module__ = "recio"

    def __init__(self, path: str | os.PathLike[str]) -> None:
        refuse_url(path, "Download it first.")
        self._path = Path(path).absolute()
        images, same = _read_pairs(Path(path))
        self.same: NDArray[np.bool_] = same
        """For each pair, whether it shows one person."""
        self._catalog = Catalog([_RepackedPart(Path(path), images, same)])
        self._call = Construction(VerificationSet, (self._path,))

    def __reduce__(self) -> tuple[Any, ...]:
        return VerificationSet, (self._path,)


class _RepackedPart(RecPart):
    """The images as a .rec without a name, so that the one engine reads them."""

    absolute_path: Path

    def __init__(self, path: Path, images: list[bytes], same: NDArray[np.bool_]) -> None:
        with explained(Path(tempfile.gettempdir())), tempfile.TemporaryFile() as file:
            sizes = [
                file.write(frame(pack_image(float(same[key // 2]), key, 0, data))) for key, data in enumerate(images)
            ]
            file.flush()
            self._repacked = LocalFile(file.fileno(), path)
        super().__init__(path, (np.arange(len(images)), np.cumsum([0, *sizes[:-1]])), use_rix=False)

    def __reduce__(self) -> tuple[Any, ...]:
        return _RepackedPart, (self.absolute_path, *_read_pairs(self.absolute_path))

    def _open(self) -> LocalFile:
        return self._repacked


class _Inert:
    """Stands in for NumPy's dtype and arrays. It keeps their bytes and does nothing else."""

    def __init__(self, *arguments: object) -> None:
        self.code = arguments[0] if arguments else None
        self.dtype: object = None
        self.data: object = None

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        if len(state) == 5 and isinstance(state[2], _Inert):
            self.dtype, self.data = state[2], state[4]

    def values(self) -> NDArray[Any]:
        code = getattr(self.dtype, "code", None)
        code = code.decode() if isinstance(code, bytes) else code
        if code not in ("b1", "u1", "i1", "i4", "i8", "f4", "f8") or not isinstance(self.data, bytes | bytearray):
            raise pickle.UnpicklingError(f"it holds an array of type {code!r}")
        return np.frombuffer(self.data, code)


def _array(dtype: object, data: object) -> _Inert:
    array = _Inert()
    array.dtype, array.data = dtype, data
    return array


def _as_bytes(content: object = b"", encoding: object = None) -> bytes:
    """How Python 3 writes bytes in the old protocols."""
    if not isinstance(content, str | bytes):
        raise pickle.UnpicklingError("it builds bytes from something else than text")
    return content.encode("latin-1") if isinstance(content, str) else content


class _DataOnlyUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        # Fresh functions, as a pickle can set attributes on whatever it is given.
        match module.partition(".")[0], name:
            case "numpy", "dtype" | "ndarray" | "_reconstruct":
                return lambda *arguments: _Inert(*arguments)
            case "numpy", "scalar":
                return lambda dtype, data: _array(dtype, data)
            case "numpy", "_frombuffer":
                return lambda data, dtype, *layout: _array(dtype, data)
            case ("_codecs", "encode") | ("builtins" | "__builtin__", "bytes" | "bytearray"):
                return lambda *arguments: _as_bytes(*arguments)
        raise pickle.UnpicklingError(f"it refers to {module}.{name}, and recio runs no code from a file")


def _read_pairs(path: Path) -> tuple[list[bytes], NDArray[np.bool_]]:
    LocalFile(path, path)  # says why if it cannot be opened, and refuses a pipe
    try:
        with path.open("rb") as stream:
            images, flags = _DataOnlyUnpickler(stream, encoding="bytes").load()
        images = [
            image.values().tobytes() if isinstance(image, _Inert) else bytes(memoryview(image)) for image in images
        ]
        flags = (
            flags.values()
            if isinstance(flags, _Inert)
            else [flag.values().item() if isinstance(flag, _Inert) else flag for flag in flags]
        )
        if not len(flags) or len(images) != 2 * len(flags) or any(flag not in (0, 1) for flag in flags):
            raise pickle.UnpicklingError(
                f"it has {counted(len(images), 'image')} and {counted(len(flags), 'flag')}, "
                f"not a true or false for each pair"
            )
    except Exception as error:  # a damaged pickle can raise nearly anything
        cause = str(error) or type(error).__name__
        problem = f"this is not a verification set ({cause}). Give an InsightFace .bin, or copy it again."
        raise FormatError(problem, path) from None
    return images, np.array(flags, bool)
