"""ImageIter. Scripts subclass it and override its hooks, so it runs in the caller's thread."""

import random
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from recio._arguments import one_of, whole_number
from recio._formats.image_files import image_path
from recio._formats.lst import read_lst
from recio.mx._arrays import wrap
from recio.mx._create_augmenter import CreateAugmenter
from recio.mx._errors import MXNetError, as_mxnet_error
from recio.mx._image_functions import imdecode
from recio.mx._payloads import unpack
from recio.mx._protocol import DataBatch, DataIter
from recio.mx._record_io import MXIndexedRecordIO, MXRecordIO


class ImageIter(DataIter):
    __module__ = "recio.mx.image"
    _create_augmenter: Any = staticmethod(CreateAugmenter)

    def __init__(
        self,
        batch_size: int,
        data_shape: Sequence[int],
        label_width: int = 1,
        path_imgrec: str | None = None,
        path_imglist: str | None = None,
        path_root: str | None = None,
        path_imgidx: str | None = None,
        shuffle: bool = False,
        part_index: int = 0,
        num_parts: int = 1,
        aug_list: list[Any] | None = None,
        imglist: list[Any] | None = None,
        data_name: str = "data",
        label_name: str = "softmax_label",
        dtype: str = "float32",
        last_batch_handle: str = "pad",
        **kwargs: Any,
    ) -> None:
        super().__init__(whole_number("batch_size", batch_size, 1))
        if len(data_shape) != 3 or data_shape[0] != 3:
            raise ValueError(f"data_shape must be (3, height, width), not {data_shape!r}")
        if not (path_imgrec or path_imglist or imglist):
            raise AssertionError("give path_imgrec, path_imglist or imglist")
        if aug_list is not None and kwargs:
            warnings.warn(f"{', '.join(kwargs)} have no effect, because aug_list is given", stacklevel=2)
        self.data_shape, self.label_width, self.shuffle, self.path_root = (
            tuple(data_shape),
            label_width,
            shuffle,
            path_root,
        )
        self.last_batch_handle = one_of("last_batch_handle", last_batch_handle, ("pad", "discard", "roll_over"))
        self.auglist = self._create_augmenter(data_shape, **kwargs) if aug_list is None else aug_list
        self.provide_data = [(data_name, (batch_size, *data_shape))]
        self.provide_label: list[tuple[str, Any]] = [
            (label_name, (batch_size, label_width) if label_width > 1 else (batch_size,))
        ]
        self.imgrec: Any = None
        if path_imgrec:
            self.imgrec = (
                MXIndexedRecordIO(path_imgidx, path_imgrec, "r") if path_imgidx else MXRecordIO(path_imgrec, "r")
            )
        self.imglist: dict[Any, tuple[Any, str]] | None = None
        if path_imglist:
            with as_mxnet_error():
                self.imglist = {
                    line.key: (wrap(np.array(line.labels, dtype)), line.path) for line in read_lst(Path(path_imglist))
                }
        elif imglist:
            self.imglist = {
                str(key): (wrap(np.array(entry[:-1], dtype).ravel()), entry[-1]) for key, entry in enumerate(imglist, 1)
            }
        keys: Any = (
            self.imgrec.keys if path_imgrec and path_imgidx else None if path_imgrec else list(self.imglist or ())
        )
        if keys is None and (shuffle or num_parts > 1):
            raise AssertionError("shuffle and num_parts need path_imgidx")
        whole_number("part_index", part_index, 0, num_parts - 1)
        if num_parts > 1:
            size, left_over = divmod(len(keys), num_parts)
            if left_over:
                warnings.warn(
                    f"the last {left_over} images are in no part. recio.Loader's `shard` loses none.", stacklevel=2
                )
            keys = keys[part_index * size : (part_index + 1) * size]
        self.seq: Any = keys
        self.hard_reset()

    def reset(self) -> None:
        if self.shuffle:
            random.shuffle(self.seq)
        self._rewind()
        self._has_ended = False

    def hard_reset(self) -> None:
        """Also drops samples that were rolled over."""
        self._samples: list[tuple[Any, Any]] = []
        self.reset()

    def next_sample(self) -> tuple[Any, bytes]:
        """The next label and encoded image."""
        if self.seq is None:
            if (payload := self.imgrec.read()) is None:
                raise StopIteration
            header, data = unpack(payload)
            self._key: Any = header.id
        else:
            if self.cur >= len(self.seq):
                raise StopIteration
            self._key = self.seq[self.cur]
            self.cur += 1
            if self.imgrec is None:
                assert self.imglist is not None
                return self.imglist[self._key][0], self.read_image(self.imglist[self._key][1])
            header, data = unpack(self.imgrec.read_idx(self._key))
        if self.imglist is not None and self._key not in self.imglist:
            raise self._error("the list has no line for this record. Add one.")
        return header.label if self.imglist is None else self.imglist[self._key][0], data

    def next(self) -> DataBatch:
        if self._has_ended:
            raise StopIteration
        self._fill()
        pad = self.batch_size - len(self._samples)
        self._has_ended = pad > 0
        if not self._samples or (pad and self.last_batch_handle != "pad"):
            self._samples = self._samples if self.last_batch_handle == "roll_over" else []
            raise StopIteration
        while len(self._samples) < self.batch_size:
            self._rewind()
            self._fill()
        samples, self._samples = self._samples, []
        images, labels = (np.empty(provided[0][1], np.float32) for provided in (self.provide_data, self.provide_label))
        for row, (image, label) in enumerate(samples):
            images[row], labels[row] = image, label
        return DataBatch([wrap(images)], [wrap(labels)], pad)

    def read_image(self, fname: str) -> bytes:
        path = image_path(Path(self.path_root or ""), fname)
        try:
            return path.read_bytes()
        except OSError as error:
            raise MXNetError(
                f"cannot be read ({error.strerror}). Check path_root and the list.", path, self._key
            ) from None

    def imdecode(self, s: bytes) -> Any:
        try:
            return imdecode(s)
        except MXNetError as error:
            raise self._error(f"{error} Remove it from the data.") from None

    def check_valid_image(self, data: Any) -> None:
        if not len(data[0].shape):
            raise self._error("the image is empty. Remove it from the data.")

    def augmentation_transform(self, data: Any) -> Any:
        for augmenter in self.auglist:
            data = augmenter(data)
        return data

    def postprocess_data(self, datum: Any) -> Any:
        return wrap(datum).transpose(2, 0, 1)

    def _rewind(self) -> None:
        self.cur = 0
        if self.seq is None:
            self.imgrec.reset()

    def _fill(self) -> None:
        while len(self._samples) < self.batch_size:
            try:
                label, data = self.next_sample()
            except StopIteration:
                return
            image = self.imdecode(data)
            self.check_valid_image([image])
            image, label = self._augment(image, label)
            self._samples.append((self.postprocess_data(image), label))

    def _augment(self, image: Any, label: Any) -> tuple[Any, Any]:
        if np.size(label) != self.label_width:
            raise self._error(
                f"it has {np.size(label)} labels, and label_width is {self.label_width}. Make them agree."
            )
        return self.augmentation_transform(image), np.reshape(label, self.provide_label[0][1][1:])

    def _error(self, problem: str) -> MXNetError:
        return MXNetError(
            problem, Path(self.imgrec.uri if self.imgrec else self.path_root or ""), getattr(self, "_key", None)
        )
