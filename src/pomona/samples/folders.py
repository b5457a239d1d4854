"""Scenes as the files that a user would bring: JPEG photos and COCO labels."""

import json
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from pycocotools import mask as coco_mask

from pomona.io.files import replacing, write_text
from pomona.io.pictures import write_jpeg
from pomona.pixels.truth import Classes, Example


def write_scenes(folder: Path, scenes: Iterable[Example], classes: Classes) -> None:
    """Write `images/` and `labels.json`."""
    images: list[dict[str, object]] = []
    annotations = []
    for number, scene in enumerate(scenes, 1):
        truth, (height, width) = scene.truth, scene.image.shape[:2]
        assert truth.ids is not None and truth.box_classes is not None
        with replacing(folder / "images" / f"{scene.name}.jpg") as file:
            write_jpeg(file, scene.image, quality=95)
        images.append({"id": number, "file_name": f"{scene.name}.jpg", "width": width, "height": height})
        regions = [(int(index), truth.ids == at) for at, index in enumerate(truth.box_classes, 1)]
        regions += [(index, truth.classes == index) for index in map(classes.names.index, classes.scene)]
        for index, mask in regions:
            if mask.any():
                encoded = coco_mask.encode(np.asfortranarray(mask, np.uint8))
                runs = {"size": [height, width], "counts": encoded["counts"].decode()}
                annotations.append({"image_id": number, "category_id": index, "segmentation": runs})
    categories = [{"id": index, "name": name} for index, name in enumerate(classes.names) if index]
    annotations = [{"id": number, **annotation} for number, annotation in enumerate(annotations, 1)]
    write_text(
        folder / "labels.json", json.dumps({"images": images, "categories": categories, "annotations": annotations})
    )
