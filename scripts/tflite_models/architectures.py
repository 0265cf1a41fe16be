"""Whole int8 networks with seeded random weights, of kinds that the trained test networks are not.

`python -m scripts.tflite_models.architectures FOLDER` writes FOLDER/NAME/model.tflite for each.
"""

import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np

from scripts.tflite_models.builder import Model, Quant, Tensor

SAME, VALID = 0, 1
NONE, RELU = 0, 1
SIGNED = Quant(0.05, 0)
POSITIVE = Quant(0.025, -128)
UNIT = Quant(1 / 256, -128)
WEIGHT_SPREAD = 36


class Net:
    def __init__(self, height: int, width: int, channels: int) -> None:
        self.model = Model()
        self.graph = self.model.main
        self.random = np.random.default_rng(1)
        self.input = self.graph.input("int8", (1, height, width, channels), SIGNED)

    def finish(self, *outputs: Tensor) -> bytes:
        self.graph.output(*outputs)
        return self.model.to_bytes()

    def op(
        self,
        name: str,
        inputs: list[Tensor],
        shape: tuple[int, ...],
        quant: Quant | None,
        options: str = "",
        **fields: object,
    ) -> Tensor:
        result = self.graph.tensor("int8", shape, quant)
        self.graph.op(name, inputs, [result], options, **fields)
        return result

    def parameters(self, x: Tensor, shape: tuple[int, ...], axis: int) -> list[Tensor]:
        """Weights and a bias that keep the spread of the activations."""
        channels = shape[axis]
        terms = int(np.prod(shape)) // channels
        scales = list(self.random.uniform(0.9, 1.5, channels) / WEIGHT_SPREAD / np.sqrt(terms))
        weights = np.clip(self.random.normal(0, WEIGHT_SPREAD, shape).round(), -127, 127)
        bias = self.random.integers(-300, 300, channels)
        return [
            self.graph.constant(weights, "int8", Quant(scales, 0, axis)),
            self.graph.constant(bias, "int32", Quant([scale * x.scale for scale in scales])),
        ]

    def conv(
        self,
        x: Tensor,
        channels: int | None,
        kernel: int | tuple[int, int] = 1,
        stride: int = 1,
        *,
        relu: bool = True,
        dilation: int = 1,
    ) -> Tensor:
        """Depthwise, if `channels` is None."""
        size = (kernel, kernel) if isinstance(kernel, int) else kernel
        shape = (1, -(-x.shape[1] // stride), -(-x.shape[2] // stride), channels or x.shape[3])
        fields: dict[str, int] = {
            "padding": SAME,
            "strideH": stride,
            "strideW": stride,
            "dilationHFactor": dilation if size[0] > 1 else 1,
            "dilationWFactor": dilation if size[1] > 1 else 1,
            "fusedActivationFunction": RELU if relu else NONE,
        }
        quant = POSITIVE if relu else SIGNED
        if channels:
            return self.op(
                "CONV_2D",
                [x, *self.parameters(x, (channels, *size, x.shape[3]), 0)],
                shape,
                quant,
                "Conv2D",
                **fields,
            )
        inputs = [x, *self.parameters(x, (1, *size, x.shape[3]), 3)]
        return self.op(
            "DEPTHWISE_CONV_2D", inputs, shape, quant, "DepthwiseConv2D", depthMultiplier=1, **fields
        )

    def pool(self, x: Tensor, kernel: int = 2, stride: int = 2, name: str = "MAX_POOL_2D") -> Tensor:
        shape = (1, -(-x.shape[1] // stride), -(-x.shape[2] // stride), x.shape[3])
        window = {"filterHeight": kernel, "filterWidth": kernel, "strideH": stride, "strideW": stride}
        return self.op(name, [x], shape, x.quant, "Pool2D", padding=SAME, **window)

    def average(self, x: Tensor) -> Tensor:
        window = {"filterHeight": x.shape[1], "filterWidth": x.shape[2], "strideH": 1, "strideW": 1}
        return self.op(
            "AVERAGE_POOL_2D", [x], (1, 1, 1, x.shape[3]), x.quant, "Pool2D", padding=VALID, **window
        )

    def add(self, a: Tensor, b: Tensor) -> Tensor:
        return self.op("ADD", [a, b], a.shape, Quant(0.06, -20), "Add")

    def concat(self, *parts: Tensor) -> Tensor:
        shape = (*parts[0].shape[:3], sum(part.shape[3] for part in parts))
        return self.op("CONCATENATION", list(parts), shape, parts[0].quant, "Concatenation", axis=3)

    def doubled(self, x: Tensor) -> Tensor:
        shape = (1, 2 * x.shape[1], 2 * x.shape[2], x.shape[3])
        return self.op(
            "RESIZE_NEAREST_NEIGHBOR",
            [x, self.graph.constant(shape[1:3])],
            shape,
            x.quant,
            "ResizeNearestNeighbor",
        )

    def classify(self, x: Tensor, classes: int) -> bytes:
        return self.finish(self.conv(self.average(x), classes, relu=False))


def squeezenet() -> bytes:
    net = Net(128, 128, 3)
    x = net.conv(net.input, 64, 3, 2)
    for stage in ((16, 16), (32, 32), (48, 48, 64, 64)):
        x = net.pool(x, 3)
        for width in stage:
            squeezed = net.conv(x, width)
            x = net.concat(net.conv(squeezed, 4 * width), net.conv(squeezed, 4 * width, 3))
    return net.classify(x, 100)


def unet() -> bytes:
    net = Net(96, 96, 1)
    x, skips = net.input, []
    for width in (8, 16, 32):
        skips.append(net.conv(net.conv(x, width, 3), width, 3))
        x = net.pool(skips[-1])
    x = net.conv(net.conv(x, 64, 3), 64, 3)
    for skip in reversed(skips):
        width = skip.shape[3]
        x = net.conv(net.conv(net.concat(net.doubled(net.conv(x, width)), skip), width, 3), width, 3)
    return net.finish(net.conv(x, 2, relu=False))


def tiny_yolo() -> bytes:
    net = Net(160, 160, 3)

    def block(x: Tensor, width: int, kernel: int = 3) -> Tensor:
        sums = net.conv(x, width, kernel, relu=False)
        return net.op("LEAKY_RELU", [sums], sums.shape, Quant(0.03, -100), "LeakyRelu", alpha=0.1)

    x = net.input
    for width in (16, 32, 48, 64):
        x = net.pool(block(x, width))
    fine = block(x, 128)
    neck = block(block(net.pool(fine), 256), 64, 1)
    merged = net.concat(net.doubled(block(neck, 32, 1)), fine)
    return net.finish(net.conv(block(neck, 128), 18, relu=False), net.conv(block(merged, 64), 18, relu=False))


def mobilenet_v3() -> bytes:
    net = Net(160, 160, 3)

    def swish(x: Tensor) -> Tensor:
        return net.op("HARD_SWISH", [x], x.shape, Quant(0.027, -114), "HardSwish")

    x = swish(net.conv(net.input, 16, 3, 2, relu=False))
    blocks = (
        (16, 16, 3, 2),
        (72, 24, 3, 2),
        (88, 24, 3, 1),
        (96, 40, 5, 2),
        (240, 40, 5, 1),
        (120, 48, 5, 1),
        (288, 96, 5, 2),
        (576, 96, 5, 1),
    )
    for expanded, width, kernel, stride in blocks:
        y = swish(net.conv(swish(net.conv(x, expanded, relu=False)), None, kernel, stride, relu=False))
        if kernel == 5:
            gate = net.conv(net.conv(net.average(y), expanded // 4), expanded, relu=False)
            y = net.op(
                "MUL", [y, net.op("LOGISTIC", [gate], gate.shape, UNIT)], y.shape, Quant(0.02, -110), "Mul"
            )
        y = net.conv(y, width, relu=False)
        x = net.add(x, y) if x.shape == y.shape else y
    return net.classify(swish(net.conv(x, 576, relu=False)), 100)


def inception() -> bytes:
    net = Net(112, 112, 3)
    x = net.conv(net.conv(net.pool(net.conv(net.input, 32, 7, 2), 3), 32), 96, 3)
    for stage in ((16, 24), (32, 48)):
        x = net.pool(x, 3)
        for width in stage:
            x = net.concat(
                net.conv(x, 2 * width),
                net.conv(net.conv(x, 2 * width), 4 * width, 3),
                net.conv(net.conv(x, width // 2), width, 5),
                net.conv(net.pool(x, 3, 1), width),
            )
    return net.classify(x, 50)


def temporal_convolutions() -> bytes:
    """Time runs along the width, as it does when a converter makes a 1-D convolution 2-D."""
    net = Net(1, 400, 40)
    x = net.conv(net.input, 48, (1, 5))
    for width in (48, 64, 96):
        for dilation in (1, 2):
            y = net.conv(net.conv(x, width, (1, 3), dilation=dilation), x.shape[3], (1, 3), relu=False)
            x = net.add(x, y)
        x = net.conv(x, width + 16, (1, 3), 2)
    return net.classify(x, 12)


def bottleneck_resnet() -> bytes:
    net = Net(96, 96, 3)
    x = net.pool(net.conv(net.input, 32, 7, 2), 3)
    for width, stride in ((24, 1), (24, 1), (48, 2), (48, 1), (96, 2), (96, 1)):
        y = net.conv(net.conv(net.conv(x, width), width, 3, stride), 4 * width, relu=False)
        x = net.add(x if x.shape == y.shape else net.conv(x, 4 * width, 1, stride, relu=False), y)
    return net.classify(x, 10)


def vgg() -> bytes:
    net = Net(64, 64, 3)
    x = net.input
    for width in (24, 48, 96, 128):
        x = net.pool(net.conv(net.conv(x, width, 3), width, 3))
    return net.classify(x, 10)


def xception() -> bytes:
    net = Net(115, 115, 3)
    x = net.conv(net.conv(net.input, 16, 3, 2), 32, 3)
    for width in (64, 128, 184):
        y = net.conv(net.conv(net.conv(net.conv(x, None, 3), width), None, 3), width, relu=False)
        x = net.add(net.pool(y, 3), net.conv(x, width, 1, 2, relu=False))
    return net.classify(x, 20)


def super_resolution() -> bytes:
    net = Net(60, 80, 1)
    x = first = net.conv(net.input, 16, 5)
    for _ in range(3):
        x = net.conv(x, 16, 3)
    return net.finish(net.conv(net.doubled(net.conv(net.add(x, first), 4, 3)), 1, 3, relu=False))


def dilated_segmenter() -> bytes:
    net = Net(72, 128, 3)
    x = net.conv(net.conv(net.input, 16, 3, 2), 48, 3, 2)
    for dilation in (1, 2, 4):
        y = net.conv(net.conv(x, 48, (3, 1), dilation=dilation), 48, (1, 3), relu=False, dilation=dilation)
        x = net.add(x, y)
    return net.finish(net.conv(net.doubled(net.conv(x, 16)), 5, 3, relu=False))


def feature_pyramid() -> bytes:
    net = Net(128, 128, 3)
    x, levels = net.conv(net.input, 24, 3, 2), []
    for width in (40, 80, 160):
        x = net.conv(net.conv(net.conv(net.conv(x, None, 5, 2), width), None, 3), width)
        levels.append(x)
    merged = [net.conv(levels.pop(), 48, relu=False)]
    for level in reversed(levels):
        merged.append(net.add(net.doubled(merged[-1]), net.conv(level, 48, relu=False)))
    return net.finish(*(net.conv(net.conv(x, None, 3), 24, relu=False) for x in merged))


Architectures = tuple[Callable[[], bytes], ...]
DEVELOPMENT: Architectures = (
    squeezenet,
    unet,
    tiny_yolo,
    mobilenet_v3,
    inception,
    temporal_convolutions,
    bottleneck_resnet,
)
# No choice in the compiler may rest on these.
HELD_OUT: Architectures = (vgg, xception, super_resolution, dilated_segmenter, feature_pyramid)


def write_all(folder: Path, makers: Architectures) -> list[Path]:
    models = []
    for make in makers:
        models.append(folder / make.__name__ / "model.tflite")
        models[-1].parent.mkdir(parents=True, exist_ok=True)
        models[-1].write_bytes(make())
    return models


if __name__ == "__main__":
    write_all(Path(sys.argv[1]), DEVELOPMENT + HELD_OUT)
