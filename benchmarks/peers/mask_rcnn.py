"""torchvision's Mask R-CNN with ResNet-50 and a feature pyramid, the baseline of Fan et al.

The trunk starts from that of `facebook/detr-resnet-50`, which learned ImageNet and then COCO. The pyramid and the heads
start from chance, and learn from crops of the teaching photos.
"""

import argparse
from pathlib import Path

import numpy as np
import torch
from huggingface_hub import hf_hub_download
from PIL import Image
from pycocotools.coco import COCO
from safetensors.torch import load_file
from torchvision.io import decode_image
from torchvision.models.detection import MaskRCNN
from torchvision.models.detection.backbone_utils import resnet_fpn_backbone
from torchvision.ops import masks_to_boxes
from torchvision.transforms import v2
from torchvision.tv_tensors import Mask

from benchmarks.peers.stopwatch import Stopwatch

_TRUNK_PREFIX = "model.backbone.conv_encoder.model."
_SHORTER_SIDE = 640
_CROP_SIDE = 320
_CROPS_A_STEP = 2
_LEARNING_RATE = 3e-4
_TRUNK_LEARNING_RATE = 3e-5
_LEAST_SCORES = (0.3, 0.5, 0.7, 0.9)
_AUGMENT = v2.Compose(
    [
        v2.RandomResize(round(0.75 * _SHORTER_SIDE), round(1.25 * _SHORTER_SIDE)),
        v2.RandomCrop(_CROP_SIDE),
        v2.RandomHorizontalFlip(),
        v2.ColorJitter(brightness=0.3, contrast=0.2, saturation=0.2),
    ]
)

Example = tuple[torch.Tensor, Mask]
"""A photo, and a mask for each fruit."""


def _examples(folder: Path) -> list[Example]:
    labels = COCO(folder / "labels.json")
    examples = []
    for number, annotations in labels.imgToAnns.items():
        photo = decode_image(str(folder / "images" / labels.imgs[number]["file_name"]), "RGB")
        examples.append((photo, Mask(np.stack([labels.annToMask(annotation) for annotation in annotations]))))
    return examples


def _network() -> MaskRCNN:
    backbone = resnet_fpn_backbone(backbone_name="resnet50", weights=None)
    weights = load_file(hf_hub_download("facebook/detr-resnet-50", "model.safetensors"))
    backbone.body.load_state_dict({name: weights[_TRUNK_PREFIX + name] for name in backbone.body.state_dict()})
    network = MaskRCNN(
        backbone,
        num_classes=2,
        box_score_thresh=min(_LEAST_SCORES),
        box_batch_size_per_image=64,  # a crop holds few fruit
        rpn_pre_nms_top_n_train=500,
    )
    return network.to(memory_format=torch.channels_last)


def _crop(example: Example) -> tuple[torch.Tensor, dict[str, torch.Tensor]]:
    photo, masks = _AUGMENT(*example)
    wide_and_tall = (masks.amax(1).sum(1) > 2) & (masks.amax(2).sum(1) > 2)
    masks = masks[wide_and_tall]
    return photo / 255, {"masks": masks, "boxes": masks_to_boxes(masks), "labels": torch.ones(len(masks)).long()}


def _train(network: MaskRCNN, examples: list[Example], steps: int, bfloat16: bool) -> None:
    trunk = list(network.backbone.body.parameters())
    rest = [parameter for name, parameter in network.named_parameters() if not name.startswith("backbone.body")]
    optimizer = torch.optim.AdamW([{"params": trunk}, {"params": rest}], weight_decay=0.05, fused=True)
    rates = [_TRUNK_LEARNING_RATE, _LEARNING_RATE]
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, rates, steps, pct_start=0.1, cycle_momentum=False)
    network.transform.min_size = (_CROP_SIDE,)
    network.train()
    for step in range(steps):
        chosen = torch.randint(len(examples), (_CROPS_A_STEP,))
        photos, targets = zip(*(_crop(examples[index]) for index in chosen), strict=True)
        with torch.autocast("cpu", enabled=bfloat16):
            loss = sum(network(photos, targets).values())
        optimizer.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 5)
        optimizer.step()
        schedule.step()
        if step % 50 == 0:
            print(f"step {step}: loss {loss.item():.2f}", flush=True)
    network.transform.min_size = (_SHORTER_SIDE,)
    network.eval()


def _write(masks: torch.Tensor, path: Path) -> None:
    """An id image. The surer of two fruit takes what they share."""
    ids = np.zeros(masks.shape[-2:], np.uint16)
    for number in range(len(masks), 0, -1):
        ids[masks[number - 1, 0] > 0.5] = number
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(ids).save(path)


def measure(folder: Path, steps: int, bfloat16: bool, output: Path) -> str:
    """Writes a folder for each least score, so that the peer can be given its best."""
    torch.manual_seed(0)
    network = _network()
    training = Stopwatch()
    with training.lap():
        _train(network, _examples(folder / "teach"), steps, bfloat16)
    finding = Stopwatch()
    for path in sorted((folder / "check/images").iterdir()):
        photo = decode_image(str(path), "RGB") / 255
        with finding.lap(), torch.inference_mode():
            (found,) = network([photo])
        for score in _LEAST_SCORES:
            _write(found["masks"][found["scores"] >= score], output / folder.name / str(score) / f"{path.stem}.png")
    return f"a photo {finding}; training {training}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", type=Path, nargs="+", help="folders with teach/ in COCO's format, and check/images")
    parser.add_argument("--steps", type=int, default=1000)
    parser.add_argument("--bfloat16", action="store_true", help="trains sooner on processors that have it")
    parser.add_argument("--output", type=Path, default=Path("build/peers/found/mask-rcnn"))
    arguments = parser.parse_args()
    for folder in arguments.sets:
        print(f"{folder.name}: {measure(folder, arguments.steps, arguments.bfloat16, arguments.output)}", flush=True)


if __name__ == "__main__":
    main()
