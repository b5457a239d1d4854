"""Scenes as the files that a user would bring: JPEG photos and COCO labels."""

import json
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
from pycocotools import mask as coco_mask

from pomona.io.files import write_bytes, write_text
from pomona.io.pictures import ids_png, jpeg
from pomona.pixels.truth import Classes, Example
from pomona.samples.depth import DepthScene
from pomona.tracking.events import Frame


def write_scenes(folder: Path, scenes: Iterable[Example], classes: Classes) -> None:
    """Write `images/` and `labels.json`."""
    images: list[dict[str, object]] = []
    annotations = []
    for number, scene in enumerate(scenes, 1):
        truth, (height, width) = scene.truth, scene.image.shape[:2]
        assert truth.ids is not None and truth.box_classes is not None
        write_bytes(folder / "images" / f"{scene.name}.jpg", jpeg(scene.image, quality=95))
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


def write_depth_scenes(folder: Path, scenes: Sequence[DepthScene], classes: Classes) -> None:
    """The same, and `depth/`, `camera.json` and the surfaces' ids in `labels/`."""
    write_scenes(folder, [scene.example for scene in scenes], classes)
    for scene in scenes:
        for kind, values in (("depth", scene.depth), ("labels", scene.surface_ids)):
            write_bytes(folder / kind / f"{scene.example.name}.png", ids_png(values, values.max()))
    fields = {name: getattr(scenes[0].camera, name) for name in ("fx", "fy", "cx", "cy", "depth_scale")}
    write_text(folder / "camera.json", json.dumps(fields, indent=2))


def write_video(path: Path, frames: Iterable[Frame]) -> None:
    from pomona.io.video import VideoWriter

    with VideoWriter(path, quality=12) as writer:
        for image, time_s, _ in frames:
            writer.write(image, time_s)
