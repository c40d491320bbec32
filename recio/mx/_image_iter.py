"""ImageIter and ImageDetIter. Scripts subclass them and override their hooks, so they run in the caller's thread."""

import random
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from recio._arguments import one_of, whole_number
from recio._format.lists import image_path, read_lst
from recio._loading.boxes import parse_objects
from recio.mx._arrays import wrap
from recio.mx._augmenters import IMAGENET_MEAN, IMAGENET_STD, CreateAugmenter, CreateDetAugmenter
from recio.mx._detection import NO_DETECTION_LABEL, Objects, with_area
from recio.mx._errors import MXNetError, as_mxnet_error
from recio.mx._image_functions import imdecode, imresize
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


class ImageDetIter(ImageIter):
    """Labels are (batch, most objects, object width), and unused rows are -1."""

    __module__ = "recio.mx.image"
    _create_augmenter = staticmethod(CreateDetAugmenter)

    def __init__(
        self,
        batch_size: int,
        data_shape: Sequence[int],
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
        label_name: str = "label",
        last_batch_handle: str = "pad",
        **kwargs: Any,
    ) -> None:
        sources = path_imgrec, path_imglist, path_root, path_imgidx
        super().__init__(
            batch_size,
            data_shape,
            1,
            *sources,
            shuffle,
            part_index,
            num_parts,
            aug_list,
            imglist,
            data_name,
            label_name,
            "float32",
            last_batch_handle,
            **kwargs,
        )
        # Over all parts, so that every rank has the same shape.
        everything = ImageIter(1, data_shape, 1, *sources, aug_list=[], imglist=imglist) if num_parts > 1 else self
        shapes = [self._objects(label).shape for label, _ in _remaining(everything)]
        self.label_shape = (0, 0)
        self.reshape(label_shape=(max(1, *(rows for rows, _ in shapes)), max(width for _, width in shapes)))
        self._rewind()

    def reshape(self, data_shape: Sequence[int] | None = None, label_shape: Sequence[int] | None = None) -> None:
        if data_shape is not None:
            self.data_shape = tuple(data_shape)
            self.provide_data = [(self.provide_data[0][0], (self.batch_size, *data_shape))]
        if label_shape is not None:
            if (
                len(label_shape) != 2
                or label_shape[0] < self.label_shape[0]
                or self.label_shape[1] not in (0, label_shape[1])
            ):
                raise ValueError(f"label_shape can only gain rows over {self.label_shape}; got {label_shape}")
            self.label_shape = (label_shape[0], label_shape[1])
            self.provide_label = [(self.provide_label[0][0], (self.batch_size, *label_shape))]

    def sync_label_shape(self, it: "ImageDetIter", verbose: bool = False) -> "ImageDetIter":
        shape = (max(self.label_shape[0], it.label_shape[0]), self.label_shape[1])
        self.reshape(label_shape=shape)
        it.reshape(label_shape=shape)
        return it

    def draw_next(
        self,
        color: Any = None,
        thickness: int = 2,
        mean: Any = None,
        std: Any = None,
        clip: bool = True,
        waitKey: int | None = None,
        window_name: str = "draw_next",
        id2labels: dict[int, str] | None = None,
    ) -> Iterator[Any]:
        """Yields the remaining images, augmented, in BGR, with their boxes drawn."""
        import cv2

        for label, data in _remaining(self):
            image, objects = self.augmentation_transform(self.imdecode(data), self._objects(label))
            image = np.asarray(image) * (IMAGENET_STD if std is True else 1 if std is None else np.asarray(std))
            image = image + (IMAGENET_MEAN if mean is True else 0 if mean is None else np.asarray(mean))
            image = np.ascontiguousarray((image.clip(0, 255) if clip else image)[..., ::-1], np.uint8)
            for row in objects:
                left, top, right, bottom = (row[1:5] * (image.shape[1::-1] * 2)).astype(int).tolist()
                paint = [random.randrange(256) for _ in range(3)] if color is None else list(color)[::-1]
                cv2.rectangle(image, (left, top), (right, bottom), paint, thickness)
                if id2labels and int(row[0]) in id2labels:
                    cv2.putText(
                        image, id2labels[int(row[0])], (left + 4, top + 16), cv2.FONT_HERSHEY_SIMPLEX, 0.5, paint
                    )
            if waitKey is not None:
                cv2.imshow(window_name, image)
                cv2.waitKey(waitKey)
            yield image

    def augmentation_transform(self, data: Any, label: Any) -> Any:  # type: ignore[override]
        for augmenter in self.auglist:
            data, label = augmenter(data, label)
        return data, label

    def _objects(self, label: Any) -> Objects:
        if (objects := parse_objects(np.array(label, np.float32).ravel())) is None:
            raise self._error(f"{NO_DETECTION_LABEL}. Pack with --pack-label.")
        return with_area(objects)

    def _augment(self, image: Any, label: Any) -> tuple[Any, Any]:
        image, objects = self.augmentation_transform(image, self._objects(label))
        if image.shape[:2] != self.data_shape[1:]:  # after `reshape`
            image = imresize(image, self.data_shape[2], self.data_shape[1])
        rows, objects = np.full(self.label_shape, -1, np.float32), with_area(np.asarray(objects))
        rows[: len(objects)] = objects
        return image, rows


def _remaining(iterator: ImageIter) -> Iterator[tuple[Any, bytes]]:
    while True:
        try:
            yield iterator.next_sample()
        except StopIteration:
            return
