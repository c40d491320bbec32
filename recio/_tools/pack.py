"""recio pack."""

import contextlib
import logging
import os
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from tqdm import tqdm

from recio._arguments import whole_number
from recio._cpus import thread_count
from recio._errors import DecodeError, LocatedError
from recio._format.classes import classes_path, encode_classes
from recio._format.frames import IMAGE_HEADER, MAX_PAYLOAD_BYTES, pack_image
from recio._format.outputs import Outputs, explained
from recio._format.record_file import RecordFile
from recio._format.rix import RixWriter
from recio._format.writer import RecWriter
from recio._imaging.compiler import compile_pipeline
from recio._imaging.pipeline import Pipeline, RenderError
from recio._tools.folders import list_folder
from recio._tools.parallel import ordered_map
from recio._tools.survey import Survey, survey
from recio.transforms import CenterCrop, Resize

_log = logging.getLogger("recio")

_DEFAULT_QUALITY = 95
_MAX_JPEG_SIDE = 65500
_REMEDY = "Replace or remove the file, or pass --skip-bad (skip_bad=True)."


def pack(
    source: str | os.PathLike[str],
    output: str | os.PathLike[str],
    *,
    resize: int | None = None,
    quality: int | None = None,
    center_crop: bool = False,
    skip_bad: bool = False,
    threads: int | None = None,
    force: bool = False,
    quiet: bool = False,
) -> RecordFile:
    """Packs a folder of class folders into OUT.rec, with its .idx, .rix and .classes.txt, and opens the result.

    Each image's bytes are kept as they are, unless `resize` (the shorter side), `quality` or `center_crop` (to a
    square) asks for a new JPEG.
    """
    reencodes = resize is not None or quality is not None or center_crop
    packer = _Packer(_Reencoder(resize, quality, center_crop) if reencodes else None)
    threads = thread_count(threads)
    path = Path(output)
    listing = list_folder(Path(source))
    labelled = ((label, image) for label, images in enumerate(listing.paths) for image in images)
    tasks = (_Task(key, label, Path(image)) for key, (label, image) in enumerate(labelled))
    counts: Counter[str] = Counter()

    with contextlib.ExitStack() as cleanup:
        outputs = Outputs()
        cleanup.callback(outputs.discard)
        rec = RecWriter(outputs, path, force)
        outputs.open(classes_path(path), replace=force).write(encode_classes(listing.classes))
        rix = cleanup.enter_context(contextlib.closing(RixWriter(outputs, path)))
        results = cleanup.enter_context(contextlib.closing(ordered_map(packer.prepare, tasks, threads)))
        total = sum(map(len, listing.paths))
        for result in cleanup.enter_context(tqdm(results, total=total, unit=" images", disable=quiet or None)):
            if isinstance(result, LocatedError):
                if not skip_bad:
                    raise type(result)(f"{result.args[0]} {_REMEDY}", result.path)
                _log.warning("skipped %s", result)
                continue
            rix.append(result.key, rec.append(result.key, result.payload), result.survey.entry)
            counts.update(packed=1, slow=not result.survey.is_native, turned=result.survey.orientation != 1)
        if not counts["packed"]:
            raise LocatedError(f"none of its {total} images could be packed. Check the files.", Path(source))
        with explained(path):
            rec.file.flush()
            os.fsync(rec.file.fileno())  # a network file system sets the modification time only now
        rix.finish(rec.size, os.fstat(rec.file.fileno()).st_mtime_ns)
        outputs.commit()

    _report(counts, total)
    return RecordFile(path)


def _report(counts: Counter[str], total: int) -> None:
    if skipped := total - counts["packed"]:
        _log.warning("skipped %d of %d images", skipped, total)
    if counts["turned"]:
        _log.warning("%d images have an EXIF orientation; load with exif=True to see them upright", counts["turned"])
    if counts["slow"]:
        _log.info(
            "%d images are not baseline JPEGs and will load more slowly; --quality 95 converts all",
            counts["slow"],
        )


class _Task(NamedTuple):
    key: int
    label: int
    path: Path


class _Prepared(NamedTuple):
    key: int
    payload: bytes
    survey: Survey


class _Reencoder:
    def __init__(self, resize: int | None, quality: int | None, center_crop: bool) -> None:
        self._quality = _DEFAULT_QUALITY if quality is None else whole_number("quality", quality, 1, 100)
        self._center_crop = center_crop
        steps: list[object] = []
        if resize is not None:
            side = whole_number("resize", resize, 1, _MAX_JPEG_SIDE)
            steps = [Resize(side), CenterCrop(side)] if center_crop else [Resize(side)]
        # The new JPEG has no EXIF, so the orientation is applied now or lost.
        self._pipeline = compile_pipeline(steps, "bgr", "NHWC", None, exif=True)

    def reencode(self, data: bytes, path: Path) -> bytes:
        import cv2

        pixels = self._pipeline.render(data)
        height, width, _ = pixels.shape
        if self._center_crop:
            side = min(width, height)
            pixels = pixels[(height - side) // 2 :, (width - side) // 2 :][:side, :side]
        if max(pixels.shape) > _MAX_JPEG_SIDE:
            raise DecodeError(f"at {width}x{height} it is too long for a JPEG.", path)
        return cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, self._quality])[1].tobytes()


@dataclass(frozen=True)
class _Packer:
    reencoder: _Reencoder | None

    def prepare(self, task: _Task) -> _Prepared | LocatedError:
        try:
            data = _read_image(task.path)
            if self.reencoder:
                data = self.reencoder.reencode(data, task.path)
            payload = pack_image(float(task.label), task.key, 0, data)
            found = survey(payload)
            if not found.is_native:
                Pipeline().render(data)
            return _Prepared(task.key, payload, found)
        except RenderError as error:
            return error.failure.error(task.path)
        except LocatedError as error:
            return error


def _read_image(path: Path) -> bytes:
    try:
        if path.stat().st_size > MAX_PAYLOAD_BYTES - IMAGE_HEADER.size or not path.is_file():
            raise LocatedError("this is not a regular file below 512 MB, the most that a record holds.", path)
        return path.read_bytes()
    except OSError as error:
        raise LocatedError(f"cannot be read ({error.strerror}).", path) from None
