"""A U-Net on MobileNetV3-Large, cut down for speed.

The encoder starts from ImageNet weights. Its batch norms and squeeze-and-excite gates are folded into the
convolutions, so the answer at a pixel depends on its surroundings alone, and a crop gives what the whole photo gives.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

CLASS_COUNT = 4
OUTPUT_COUNT = CLASS_COUNT + 1  # the logits of the classes, and of centerness
_MEAN = torch.tensor([0.485, 0.456, 0.406])[:, None, None] * 255
_SPREAD = torch.tensor([0.229, 0.224, 0.225])[:, None, None] * 255
_BLOCKS_PER_STAGE = (1, 2, 3, 4, 2, 1)
_HALVING_STAGES = (1, 2, 3, 5)
_SKIP_STAGES = (0, 1, 2, 4, 5)
_FIRST_HARD_SWISH_STAGE = 3
_FIRST_LOGITS = (1.5, 0.5, -2.0, -1.0, -2.0)  # about those of the scenes' averages
_HEAD_GAIN = 6  # sure answers take large logits, which small steps would be slow to reach

Weights = dict[str, Tensor]


class ScaledConv(nn.Module):
    """A pretrained convolution with the scale and shift of its batch norm, which cost nothing per pixel."""

    def __init__(self, weights: Weights, name: str, norm: str, stride: int = 1) -> None:
        super().__init__()
        kernels = weights[f"{name}.weight"]
        scale = weights[f"{norm}.weight"] / torch.sqrt(weights[f"{norm}.running_var"] + 1e-5)
        # Kernels are kept at unit spread, so that one learning rate suits every layer.
        spread = kernels.square().mean((1, 2, 3)).sqrt().clamp(min=1e-6)
        self.kernels = nn.Parameter(0.1 * kernels / spread[:, None, None, None])
        self.bias = nn.Parameter(weights[f"{norm}.bias"] - scale * weights[f"{norm}.running_mean"])
        self.register_buffer("scale", 10 * scale * spread)
        self.register_buffer("gate", torch.ones(kernels.shape[1]))
        self.stride = stride
        self.groups = len(kernels) if name.endswith("dw") else 1

    def scaled_kernels(self) -> Tensor:
        return self.kernels * (self.scale[:, None] * self.gate)[:, :, None, None]

    def folded(self) -> nn.Conv2d:
        outputs, inputs, side, _ = self.kernels.shape
        plain = nn.Conv2d(inputs * self.groups, outputs, side, self.stride, side // 2, groups=self.groups)
        plain.load_state_dict({"weight": self.scaled_kernels(), "bias": self.bias})
        return plain

    def forward(self, maps: Tensor) -> Tensor:
        kernels = self.scaled_kernels()
        padding = kernels.shape[-1] // 2
        if self.groups == 1 or (self.stride == padding == 1):
            return functional.conv2d(maps, kernels, self.bias, self.stride, padding, groups=self.groups)
        # The gradients of the other depthwise convolutions are several times slower in bfloat16.
        with torch.autocast("cpu", enabled=False):
            exact = functional.conv2d(maps.float(), kernels, self.bias, self.stride, padding, groups=self.groups)
        return exact.to(maps.dtype)


class InvertedResidual(nn.Module):
    def __init__(self, weights: Weights, stage: int, block: int) -> None:
        super().__init__()
        name = f"blocks.{stage}.{block}"
        stride = 2 if block == 0 and stage in _HALVING_STAGES else 1
        activation = nn.Hardswish if stage >= _FIRST_HARD_SWISH_STAGE else lambda: nn.ReLU(inplace=True)
        if stage == 0:
            self.expand = nn.Sequential(ScaledConv(weights, f"{name}.conv_dw", f"{name}.bn1"), activation())
            self.project = ScaledConv(weights, f"{name}.conv_pw", f"{name}.bn2")
        else:
            self.expand = nn.Sequential(
                ScaledConv(weights, f"{name}.conv_pw", f"{name}.bn1"),
                activation(),
                ScaledConv(weights, f"{name}.conv_dw", f"{name}.bn2", stride),
                activation(),
            )
            self.project = ScaledConv(weights, f"{name}.conv_pwl", f"{name}.bn3")
        self.residual = block > 0 or stage == 0
        prefix = f"{name}.se.conv_"
        self.unfixed_gate = {
            key.removeprefix(prefix): value for key, value in weights.items() if key.startswith(prefix)
        }

    def forward(self, maps: Tensor) -> Tensor:
        inner = self.expand(maps)
        if self.unfixed_gate:
            self._fix_gate(inner.detach())
        inner = self.project(inner)
        return inner + maps if self.residual else inner

    def _fix_gate(self, inner: Tensor) -> None:
        """At its mean over the first batch."""
        gate = self.unfixed_gate
        hidden = functional.conv2d(inner.mean((2, 3), keepdim=True), gate["reduce.weight"], gate["reduce.bias"]).relu()
        opening = functional.hardsigmoid(functional.conv2d(hidden, gate["expand.weight"], gate["expand.bias"]))
        self.project.gate.copy_(opening.mean(0).flatten())
        self.unfixed_gate = {}


def _conv(inputs: int, outputs: int, side: int) -> nn.Sequential:
    return nn.Sequential(nn.Conv2d(inputs, outputs, side, padding=side // 2, bias=False), nn.BatchNorm2d(outputs))


class Up(nn.Module):
    """Doubles the resolution, and adds the encoder's maps there."""

    def __init__(self, coarse: int, skip: int, width: int) -> None:
        super().__init__()
        self.narrow = _conv(coarse, width, 1)
        self.lateral = nn.Conv2d(skip, width, 1)
        self.mix = _conv(width, width, 3)
        self.lateral.weight.data *= 0.3  # the encoder's maps have a spread of several units

    def forward(self, coarse: Tensor, skip: Tensor) -> Tensor:
        joined = functional.interpolate(self.narrow(coarse), scale_factor=2) + self.lateral(skip)
        return self.mix(joined.relu_()).relu_()


class TrayNetwork(nn.Module):
    """From RGB levels (n, 3, H, W), with sides that are multiples of 32, to (n, 4 * OUTPUT_COUNT, H / 2, W / 2).

    Each cell holds the outputs of its 2x2 pixels, in the order of `pixel_shuffle`.
    """

    def __init__(self, weights: Weights) -> None:
        super().__init__()
        self.stem = nn.Sequential(ScaledConv(weights, "conv_stem", "bn1", stride=2), nn.Hardswish())
        self.stages = nn.ModuleList(
            nn.Sequential(*(InvertedResidual(weights, stage, block) for block in range(blocks)))
            for stage, blocks in enumerate(_BLOCKS_PER_STAGE)
        )
        self.ups = nn.ModuleList([Up(160, 112, 64), Up(64, 40, 48), Up(48, 24, 32), Up(32, 16, 16)])
        self.head = nn.Conv2d(16, 4 * OUTPUT_COUNT, 1)
        self.head.weight.data *= 0.1
        self.head.bias.data = torch.tensor(_FIRST_LOGITS).repeat_interleave(4) / _HEAD_GAIN

    def stem_of(self, levels: Tensor) -> Tensor:
        return self.stem((levels - _MEAN) / _SPREAD)

    def forward(self, levels: Tensor) -> Tensor:
        maps = self.stem_of(levels)
        skips = []
        for number, stage in enumerate(self.stages):
            maps = stage(maps)
            if number in _SKIP_STAGES:
                skips.append(maps)
        maps = skips.pop()
        for up in self.ups:
            maps = up(maps, skips.pop())
        return self.head(maps) * _HEAD_GAIN
