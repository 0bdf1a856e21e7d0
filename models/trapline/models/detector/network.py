"""The detector: MobileNetV4's first stages, and a head that gives a box for each 8-pixel cell."""

import torch
from torch import Tensor, nn

from trapline.shared.vision.arrays import Floats, Image

BACKBONE = "timm/mobilenetv4_conv_small.e2400_r224_in1k"
# The network sees (pixel − 128) / 64, which is just how int8 reads a uint8 image: no float copy.
INPUT_ZERO, INPUT_SCALE = 128, 1 / 64
_IMAGENET_MEAN, _IMAGENET_STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


class Unit(nn.Module):
    """Convolution, batch norm and ReLU: one operator once exported."""

    def __init__(
        self, inputs: int, outputs: int, kernel: int = 1, stride: int = 1, *,
        depthwise: bool = False, relu: bool = True, norm: bool = True,
    ) -> None:  # fmt: skip
        super().__init__()
        groups = inputs if depthwise else 1
        self.conv = nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, 1, groups, not norm)
        self.bn = nn.BatchNorm2d(outputs, momentum=0.03) if norm else nn.Identity()
        self.relu = relu

    def forward(self, x: Tensor) -> Tensor:
        if self.conv.kernel_size[0] > 3 and x.is_cpu:  # it has no fast bf16 gradient for these
            with torch.autocast("cpu", enabled=False):
                x = self.conv(x.float()).to(x.dtype)
        else:
            x = self.conv(x)
        x = self.bn(x)
        return x.relu_() if self.relu else x

    def fold(self) -> None:
        """Merge the batch norm into the convolution."""
        if isinstance(self.bn, nn.BatchNorm2d):
            self.conv = nn.utils.fuse_conv_bn_eval(self.conv.eval(), self.bn.eval())
            self.bn = nn.Identity()


class Bottleneck(nn.Sequential):
    """MobileNetV4's inverted bottleneck. The parts' names are those of the published weights."""

    def __init__(
        self,
        inputs: int,
        hidden: int,
        outputs: int,
        start: int = 0,
        middle: int = 0,
        stride: int = 1,
    ) -> None:
        super().__init__()
        if start:
            self.dw_start = Unit(inputs, inputs, start, depthwise=True, relu=False)
        self.pw_exp = Unit(inputs, hidden)
        if middle:
            self.dw_mid = Unit(hidden, hidden, middle, stride, depthwise=True)
        self.pw_proj = Unit(hidden, outputs, relu=False)
        self.residual = stride == 1 and inputs == outputs

    def forward(self, x: Tensor) -> Tensor:
        y = x
        for unit in self:
            y = unit(y)
        return x + y if self.residual else y


class DetectorNetwork(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        # At this size a norm would cost a fifth of a step.
        self.stem = Unit(3, 32, 3, 2, norm=False)
        self.blocks = nn.ModuleList([
            nn.Sequential(Unit(32, 32, 3, 2), Unit(32, 32)),
            nn.Sequential(Unit(32, 96, 3, 2), Unit(96, 64)),
            nn.Sequential(
                Bottleneck(64, 192, 96, start=5, middle=5, stride=2),
                *(Bottleneck(96, 192, 96, middle=3) for _ in range(4)),
                Bottleneck(96, 384, 96, start=3),
            ),
        ])  # fmt: skip
        self.context = nn.Sequential(Unit(96, 96, 5, depthwise=True, relu=False), Unit(96, 64))
        self.head = nn.Sequential(
            Unit(64, 64, 3, depthwise=True, relu=False),
            Unit(64, 64),
            Unit(64, 64, 3, depthwise=True, relu=False),
            Unit(64, 64),
        )
        self.out = Unit(64, 5, relu=False, norm=False)
        with torch.no_grad():  # nearly every cell is background
            self.out.conv.get_parameter("bias").copy_(torch.tensor([-4.0, 0, 0, 0, 0]))

    def forward(self, x: Tensor) -> Tensor:
        fine = self.blocks[1](self.blocks[0](self.stem(x)))
        coarse = self.context(self.blocks[2](fine))
        maps: Tensor = self.out(self.head(fine + nn.functional.interpolate(coarse, scale_factor=2)))
        return maps

    @torch.no_grad()
    def cells(self, pixels: Image) -> Floats:
        """Run on one image, as the runtimes do."""
        maps = self(as_input(torch.from_numpy(pixels[None].copy())))
        cells: Floats = maps[0].permute(1, 2, 0).numpy()
        return cells

    @torch.no_grad()
    def even_out(self, x: Tensor) -> None:
        """Once folded, quieten the few loud channels that would take up the coarse stage's range.

        Whatever reads them makes up for it, so the results stay as they were.
        """
        stage = list(self.blocks[2])
        peaks = self.blocks[2](self.blocks[1](self.blocks[0](self.stem(x)))).abs().amax((0, 2, 3))
        gains = (peaks.median() / peaks).clamp(max=1) ** 0.6
        for block, reader in zip(stage, [*stage[1:], self.context], strict=True):
            block.pw_proj.conv.weight *= gains.view(-1, 1, 1, 1)
            block.pw_proj.conv.bias *= gains
            conv = next(iter(reader)).conv
            conv.weight /= gains.view(-1, 1, 1, 1) if conv.groups > 1 else gains.view(1, -1, 1, 1)

    def load_imagenet(self) -> None:
        """Start from the published backbone, refitted to our channel order and input range."""
        from huggingface_hub import hf_hub_download
        from safetensors.torch import load_file

        published = load_file(hf_hub_download(BACKBONE, "model.safetensors"))
        weights = {}
        for name, tensor in published.items():
            name = name.replace("conv_stem.", "stem.conv.").replace(".bn1.", ".bn.")
            weights[name.replace("bn1.", "stem.bn.")] = tensor
        mean, std = (torch.tensor(v).view(1, 3, 1, 1) for v in (_IMAGENET_MEAN, _IMAGENET_STD))
        stem = weights["stem.conv.weight"] / std
        weights["stem.conv.weight"], weights["stem.conv.bias"] = nn.utils.fuse_conv_bn_weights(
            stem.flip(1) / (255 * INPUT_SCALE),
            (stem * (INPUT_ZERO / 255 - mean)).sum((1, 2, 3)),
            weights["stem.bn.running_mean"], weights["stem.bn.running_var"], 1e-5,
            weights["stem.bn.weight"], weights["stem.bn.bias"],
        )  # fmt: skip
        own = self.state_dict()
        backbone = [name for name in own if name.startswith(("stem.", "blocks."))]
        self.load_state_dict(own | {name: weights[name] for name in backbone})


def fold_norms(network: nn.Module) -> None:
    for unit in list(network.eval().modules()):
        if isinstance(unit, Unit):
            unit.fold()


def as_input(pixels: Tensor) -> Tensor:
    """A batch of uint8 images, rows × columns × B, G, R, as the network takes it."""
    return pixels.permute(0, 3, 1, 2).float().sub_(INPUT_ZERO).mul_(INPUT_SCALE)
