"""The part of `recio pack` that makes a record of one sample."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from recio._datasets.segmentation import check_map_size, decode_map, stored_map
from recio._errors import LocatedError, UnsuitableError
from recio._imaging.pillow_codec import describe_image, is_deep
from recio._imaging.pipeline import WHOLE_IMAGE, RenderError, thread_workspace
from recio._importers.samples import Sample, Source
from recio._recordio.footer import Body, encode_meta, join_body
from recio._recordio.frames import pack_image
from recio._tools.reencode import Reencoder, upright_map, upright_objects
from recio._tools.writing import Prepared, prepare

_PROGRESSIVE_MARKER = b"\xff\xc2"


@dataclass(frozen=True)
class Packer:
    """Checks each image, and re-encodes all of them, the unusual ones or none."""

    source: Source[Any]
    reencoder: Reencoder
    changes_all: bool
    standardizes: bool
    scales_deep: bool
    transcodes: bool  # no other result was asked for, so a JPEG may keep its coefficients

    def prepare(self, item: object) -> Prepared | LocatedError:
        try:
            return self._record(self.source.sample(item))
        except RenderError as failed:
            return self.source.blame(item, failed.failure.error())
        except LocatedError as error:
            return self.source.blame(item, error)

    def _record(self, sample: Sample) -> Prepared:
        if self.changes_all or (self.scales_deep and is_deep(sample.image)):
            return self._reencoded(sample)
        has_footer = sample.segmentation is not None or sample.meta is not None
        if self.standardizes:
            # A survey decodes a progressive JPEG whole, so its header is asked first. The search spares others that.
            if _PROGRESSIVE_MARKER in sample.image:
                _, _, orientation, kind = describe_image(sample.image)
                if kind == "progressive JPEG":
                    return self._standardized(sample, orientation)
            bare = _prepared(sample._replace(meta=None), sample.image, b"")
            if not bare.survey.is_baseline or bare.survey.orientation != 1:
                return self._standardized(sample, bare.survey.orientation)
            if not has_footer:
                return bare
        png = b"" if sample.segmentation is None else stored_map(sample.segmentation, sample.image)
        record = _prepared(sample, sample.image, png)
        if not record.survey.is_native:
            WHOLE_IMAGE.render(sample.image)
        _check_boxed_size(sample, record.survey.entry.width, record.survey.entry.height, record.survey.orientation)
        return record

    def _standardized(self, sample: Sample, orientation: int) -> Prepared:
        """The record of an image that is no upright baseline JPEG, as one: without loss where that is possible."""
        if self.transcodes and orientation == 1 and (baseline := thread_workspace().to_baseline(sample.image)):
            return self._record(sample._replace(image=baseline))
        return self._reencoded(sample)

    def _reencoded(self, sample: Sample) -> Prepared:
        """The new image is upright. A map or boxes turn with it, unless their size shows that they are upright too."""
        image, png = self.reencoder.reencode(sample.image), b""
        if sample.segmentation is None and sample.boxed_size is None:
            return _prepared(sample, image, png)
        width, height, orientation, _ = describe_image(sample.image)
        upright_size = (height, width) if orientation > 4 and width != height else None
        if sample.segmentation is not None:
            ids = decode_map(sample.segmentation)
            if ids.shape[::-1] != upright_size:
                check_map_size(ids, sample.image)
                ids = upright_map(ids, orientation)
            png = stored_map(self.reencoder.resample(ids), image)
        if sample.boxed_size not in (None, upright_size):
            _check_boxed_size(sample, width, height, orientation)
            sample = _with_upright_boxes(sample, orientation)
        return _prepared(sample, image, png)


def _prepared(sample: Sample, image: bytes, png: bytes) -> Prepared:
    label = sample.labels[0] if len(sample.labels) == 1 else np.array(sample.labels, np.float32)
    body = join_body(Body(image, png, encode_meta(sample.meta)))
    return prepare(sample.key, pack_image(label, sample.key, 0, body))


def _check_boxed_size(sample: Sample, width: int, height: int, orientation: int) -> None:
    if sample.boxed_size and sample.boxed_size != (width, height):
        remedy = "Correct its width and height, and its boxes with them."
        if orientation != 1 and sample.boxed_size == (height, width):
            remedy = "It has an EXIF orientation; --standardize turns it upright."
        sizes = "{}x{}, but its boxes are for {}x{}".format(width, height, *sample.boxed_size)
        raise UnsuitableError(f"the image is {sizes}. {remedy}")


def _with_upright_boxes(sample: Sample, orientation: int) -> Sample:
    objects = upright_objects(np.reshape(sample.labels[2:], (-1, 5)).tolist(), orientation)
    meta = sample.meta
    if meta and "crowds" in meta:
        meta = {**meta, "crowds": upright_objects(meta["crowds"], orientation)}
    return sample._replace(labels=[*sample.labels[:2], *np.ravel(objects)], meta=meta)
