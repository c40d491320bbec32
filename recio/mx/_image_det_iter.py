"""ImageDetIter."""

import random
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from recio._recordio.detection_labels import parse_objects
from recio.mx._create_augmenter import IMAGENET_MEAN, IMAGENET_STD
from recio.mx._create_det_augmenter import CreateDetAugmenter
from recio.mx._image_functions import imresize
from recio.mx._image_iter import ImageIter
from recio.mx._objects import NO_DETECTION_LABEL, Objects, with_area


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
