"""A COCO file packs with the boxes that pycocotools reads from it."""

import json
from pathlib import Path

import numpy as np
import pytest
from pycocotools import mask
from pycocotools.coco import COCO

import recio
from tests.helpers import jpeg


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_instances():
    rng, images, annotations = np.random.default_rng(0), [], []
    for id in rng.permutation(600_000)[:12].tolist():
        width, height = rng.integers(20, 60, 2).tolist()
        Path(f"{id:012}.jpg").write_bytes(jpeg(id, width, height))
        images.append({"id": id, "file_name": f"{id:012}.jpg", "width": width, "height": height})
        for _ in range(len(images) % 4):
            pixels, (x, y) = np.zeros((height, width), np.uint8, order="F"), rng.integers(0, 19, 2)
            pixels[y : y + 15, x : x + 25] = 1
            outline = mask.encode(pixels)
            annotations.append(
                {
                    "id": len(annotations),
                    "image_id": id,
                    "category_id": [90, 1, 13][rng.integers(3)],
                    "iscrowd": int(len(annotations) % 5 == 0),
                    "bbox": mask.toBbox(outline).tolist(),
                    "segmentation": {**outline, "counts": outline["counts"].decode()},
                }
            )
    rng.shuffle(annotations)
    categories = [{"id": id, "name": f"kind {id}"} for id in (13, 90, 27, 1)]
    Path("a.json").write_text(json.dumps({"images": images, "annotations": annotations, "categories": categories}))

    coco, dataset = COCO("a.json"), recio.pack("a.json", "a.rec")
    category_ids = sorted(coco.getCatIds())
    assert dataset.classes == [each["name"] for each in coco.loadCats(category_ids)]
    assert dataset.keys.tolist() == coco.getImgIds()
    [batch] = recio.Loader(dataset, 12, labels="boxes", transform=[recio.transforms.Resize((8, 8))])
    for record, objects, length in zip(dataset, batch.labels, batch.lengths, strict=True):
        [image] = coco.loadImgs(record.key)
        for is_crowd, rows in ((False, objects[:length]), (True, record.meta["crowds"])):
            expected = coco.loadAnns(coco.getAnnIds(record.key, iscrowd=is_crowd))
            for row, annotation in zip(rows, expected, strict=True):
                x, y, right, bottom = np.multiply(row[1:], [image["width"], image["height"]] * 2)
                assert category_ids[int(row[0])] == annotation["category_id"]
                assert np.allclose([x, y, right - x, bottom - y], annotation["bbox"], atol=1e-3)
