"""Training on scenes that are drawn as it goes."""

import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn

from training.tray.camera import photographed
from training.tray.chance import Chance
from training.tray.muon import Muon
from training.tray.network import CLASS_COUNT, TrayNetwork, Weights
from training.tray.scenes import Scene, draw_scene
from training.tray.slimming import slim

_SLIMMING_BATCHES = 12


@dataclass(frozen=True)
class TrainingSettings:
    steps: int = 14_000
    slim_steps: int = 8_000
    """Further steps, after the network has been slimmed."""
    slimming: float = 0.03
    """The share of the variance of each encoder block's output that this may lose."""
    batch: int = 12
    mosaic_rows: int = 3
    """Every other batch is laid out as one picture."""
    new_scenes: int = 2
    """For each step. Drawing a scene takes as long as learning from it, so each is seen several times."""
    kept_scenes: int = 4000
    learning_rate: float = 2e-3
    slim_learning_rate: float = 1.2e-3
    warm_up_steps: int = 150
    decay_share: float = 0.6
    """The last part of the steps, over which the learning rate falls to zero."""
    bfloat16: bool = False
    seed: int = 0


def train(imagenet: Weights, settings: TrainingSettings, checkpoints: Path) -> TrayNetwork:
    """A wide network learns first, and is then slimmed and learns on. Checkpoints in the folder are continued."""
    torch.manual_seed(settings.seed)
    scenes = _ScenePool(settings)
    network = TrayNetwork(imagenet).to(memory_format=torch.channels_last)
    network(scenes.batch(0)[0])  # fixes the gates
    network = _trained(network, scenes, range(settings.steps), settings.learning_rate, checkpoints / "wide.pt")
    plain_batches = range(0, 2 * _SLIMMING_BATCHES, 2)
    slim(network, torch.cat([scenes.batch(step)[0] for step in plain_batches]), settings.slimming)
    network = network.to(memory_format=torch.channels_last)
    steps = range(settings.steps, settings.steps + settings.slim_steps)
    return _trained(network, scenes, steps, settings.slim_learning_rate, checkpoints / "slim.pt")


def _trained(
    network: TrayNetwork, scenes: "_ScenePool", steps: range, learning_rate: float, checkpoint: Path
) -> TrayNetwork:
    """The running average of the weights."""
    settings = scenes.settings
    average = AveragedModel(network, multi_avg_fn=get_ema_multi_avg_fn(0.995), use_buffers=True)
    mixing = [values for values in network.parameters() if values.ndim == 4 and values.shape[1] > 3]
    others = [values for values in network.parameters() if values.ndim < 4 or values.shape[1] <= 3]
    muon = Muon(mixing, weight_decay=0.01)
    adam = torch.optim.AdamW(others, betas=(0.9, 0.98), weight_decay=0)
    parts = {"network": network, "average": average, "muon": muon, "adam": adam}
    first_step = steps.start
    if checkpoint.exists():
        saved = torch.load(checkpoint)
        first_step = saved["step"]
        for name, part in parts.items():
            part.load_state_dict(saved[name])
    losses = []
    for step in range(first_step, steps.stop):
        rise = (step - steps.start + 1) / settings.warm_up_steps
        fall = (steps.stop - step) / len(steps) / settings.decay_share
        photos, targets = scenes.batch(step)
        with torch.autocast("cpu", enabled=settings.bfloat16):
            outputs = network(photos)
        terms = _losses(outputs.float(), targets)
        network.zero_grad()
        terms.sum().backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1)
        for optimizer in (muon, adam):
            optimizer.param_groups[0]["lr"] = learning_rate * min(rise, 1, fall)
            optimizer.step()
        average.update_parameters(network)
        losses.append(terms.detach().numpy())
        if (step + 1) % 250 == 0:
            print(
                f"step {step + 1}, {time.process_time():.0f} s: {np.mean(losses[-250:], axis=0).round(4)}", flush=True
            )
            partial = checkpoint.with_suffix(".partial")
            torch.save({"step": step + 1} | {name: part.state_dict() for name, part in parts.items()}, partial)
            partial.replace(checkpoint)
    return average.module


class _ScenePool:
    """The scenes of a step depend only on its number, so a continued run equals an unbroken one."""

    def __init__(self, settings: TrainingSettings) -> None:
        self.settings = settings
        self.scenes: dict[int, Scene] = {}

    def batch(self, step: int) -> tuple[Tensor, Tensor]:
        settings = self.settings
        chance = Chance(settings.seed, 1, step)
        newest = 100 + step * settings.new_scenes
        oldest = max(0, newest - settings.kept_scenes)
        for number in range(oldest - settings.new_scenes, oldest):
            self.scenes.pop(number, None)
        views = [photographed(chance, self._scene(chance.whole(oldest, newest))) for _ in range(settings.batch)]
        photos = np.stack([view.photo for view in views])
        targets = np.stack([view.targets for view in views])
        # A lone view is so small that the network always sees its edge, as it does not in the middle of a photo.
        if step % 2:
            photos = _mosaic(photos, settings.mosaic_rows)
            targets = _mosaic(targets, settings.mosaic_rows)
        return torch.from_numpy(photos).permute(0, 3, 1, 2).float(), torch.from_numpy(targets).permute(3, 0, 1, 2)

    def _scene(self, number: int) -> Scene:
        if number not in self.scenes:
            self.scenes[number] = draw_scene(self.settings.seed, 0, number)
        return self.scenes[number]


def _mosaic(pictures: np.ndarray, rows: int) -> np.ndarray:
    return np.vstack([np.hstack(row) for row in np.split(pictures, rows)])[None]


def _losses(outputs: Tensor, targets: Tensor) -> Tensor:
    """For class and centerness."""
    outputs = functional.pixel_shuffle(outputs.contiguous(), 2)
    logits, centerness_logit = outputs.split([CLASS_COUNT, 1], dim=1)
    labels, centerness, weights = targets.contiguous()
    weights = weights.float()
    centerness = centerness / 255
    class_loss = functional.cross_entropy(logits, labels.long(), reduction="none")
    # Less the target's own entropy, this is zero for a perfect answer.
    centerness_loss = functional.binary_cross_entropy_with_logits(centerness_logit[:, 0], centerness, reduction="none")
    centerness_loss = centerness_loss - functional.binary_cross_entropy(centerness, centerness, reduction="none")
    return torch.stack([(weights * class_loss).mean(), 4 * (weights * centerness_loss).mean()])
